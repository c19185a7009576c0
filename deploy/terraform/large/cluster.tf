# In Auto Mode, AWS runs Karpenter, its handling of Spot interruptions, the load balancer
# controller and Pod Identity. The chart has the NodePool.

variable "admin_cidrs" {
  description = "The IPv4 networks that may reach the Kubernetes API."
  type        = list(string)

  validation {
    condition     = length(var.admin_cidrs) > 0 && alltrue([for x in var.admin_cidrs : can(cidrnetmask(x)) && !endswith(x, "/0")])
    error_message = "Give the networks from which you run helm, such as 203.0.113.0/24, and not the whole internet."
  }
}

variable "kubernetes_version" {
  description = "Keep it in standard support: after that the cluster costs six times as much."
  type        = string
  default     = "1.36" # until August 2027
}

module "cluster_role" {
  source       = "../modules/role"
  name         = "${var.name}-cluster"
  service      = "eks.amazonaws.com"
  tags_session = true
  managed_policies = [
    "AmazonEKSBlockStoragePolicy", "AmazonEKSClusterPolicy", "AmazonEKSComputePolicy",
    "AmazonEKSLoadBalancingPolicy", "AmazonEKSNetworkingPolicy",
  ]
}

module "node_role" {
  source           = "../modules/role"
  name             = "${var.name}-node"
  service          = "ec2.amazonaws.com"
  managed_policies = ["AmazonEC2ContainerRegistryPullOnly", "AmazonEKSWorkerNodeMinimalPolicy"]
}

resource "aws_cloudwatch_log_group" "cluster" {
  #checkov:skip=CKV_AWS_338:The control plane's log is large, and is kept as long as the service's.
  name              = "/aws/eks/${var.name}/cluster"
  retention_in_days = 90
  kms_key_id        = module.foundation.key_arn
}

resource "aws_eks_cluster" "this" {
  #checkov:skip=CKV_AWS_39:The endpoint is open to admin_cidrs only, so that helm needs no bastion.
  #checkov:skip=CKV_AWS_339:Its list of versions is older than the default one.
  #checkov:skip=CKV_AWS_38:A validation keeps the whole internet out of admin_cidrs.
  name                          = var.name
  version                       = var.kubernetes_version
  role_arn                      = module.cluster_role.arn
  bootstrap_self_managed_addons = false
  deletion_protection           = var.protected
  enabled_cluster_log_types     = ["api", "audit", "authenticator", "controllerManager", "scheduler"]
  depends_on                    = [aws_cloudwatch_log_group.cluster] # or EKS makes one that keeps everything

  access_config {
    authentication_mode                         = "API"
    bootstrap_cluster_creator_admin_permissions = true
  }

  vpc_config {
    subnet_ids              = module.network.private_subnets
    endpoint_private_access = true
    endpoint_public_access  = true
    public_access_cidrs     = var.admin_cidrs
  }

  encryption_config {
    resources = ["secrets"]

    provider {
      key_arn = module.foundation.key_arn
    }
  }

  compute_config {
    enabled       = true
    node_pools    = ["system"] # for add-ons; it also brings the NodeClass named default
    node_role_arn = module.node_role.arn
  }

  kubernetes_network_config {
    elastic_load_balancing {
      enabled = true
    }
  }

  storage_config {
    block_storage {
      enabled = true
    }
  }
}

# The autoscalers read it.
resource "aws_eks_addon" "metrics_server" {
  cluster_name = aws_eks_cluster.this.name
  addon_name   = "metrics-server"
  configuration_values = jsonencode({
    tolerations = [{ key = "CriticalAddonsOnly", operator = "Exists" }]
  })
}
