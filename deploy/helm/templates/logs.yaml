# Sends each line as it is. CloudWatch's own add-on wraps it, and would then find no metrics in it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-logs
  namespace: {{ .Release.Namespace }}
data:
  fluent-bit.conf: |
    [INPUT]
        Name              tail
        Path              /var/log/containers/*_{{ .Release.Namespace }}_hintgate-*.log
        Tag               pod.*
        multiline.parser  cri
        Read_from_Head    On
        Refresh_Interval  5
        Skip_Long_Lines   On
        DB                /state/positions.db

    [OUTPUT]
        Name               cloudwatch_logs
        Match              *
        region             {{ required "Give logs.region." .Values.logs.region }}
        log_group_name     {{ required "Give logs.group." .Values.logs.group }}
        log_stream_prefix  eks.
        log_key            log
        log_format         json/emf
        Retry_Limit        10
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}-logs
  namespace: {{ .Release.Namespace }}
  annotations:
    checkov.io/skip1: CKV_K8S_23=Only root may read a node's container logs.
    checkov.io/skip2: CKV_K8S_40=Only root may read a node's container logs.
    checkov.io/skip3: CKV_K8S_8=It exits when it fails, and the silence alarm notices if it hangs.
    checkov.io/skip4: CKV_K8S_9=Nothing sends it requests.
spec:
  selector:
    matchLabels: {{- include "hintgate.labels" (list . "logs") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "hintgate.labels" (list . "logs") | nindent 8 }}
      annotations:
        hintgate/revision: {{ toJson .Values.logs | sha256sum | quote }}
    spec:
      serviceAccountName: {{ .Release.Name }}-logs
      automountServiceAccountToken: false
      priorityClassName: system-node-critical # so that it leaves a node last
      nodeSelector:
        karpenter.sh/nodepool: {{ .Release.Name }}
      securityContext:
        seccompProfile: { type: RuntimeDefault }
        # Or each pod gets categories of its own, and cannot open the positions that the last one left.
        seLinuxOptions: { level: "s0:c123,c456,c789" }
      containers:
        - name: fluent-bit
          image: {{ .Values.logs.image | quote }}
          resources:
            requests: { cpu: 50m, memory: 128Mi }
            limits: { memory: 128Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /fluent-bit/etc, readOnly: true }
            - { name: logs, mountPath: /var/log, readOnly: true }
            - { name: state, mountPath: /state }
      volumes:
        - name: config
          configMap: { name: {{ .Release.Name }}-logs }
        - name: logs
          hostPath: { path: /var/log }
        - name: state # outlives the pod, or a new one would send every line again
          hostPath: { path: /run/{{ .Release.Name }}-log-positions, type: DirectoryOrCreate }
