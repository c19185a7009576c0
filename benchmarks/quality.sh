#!/usr/bin/env bash
# Prints the figures of docs/benchmarks.md: benchmarks/quality.sh DATA [PART...]
# DATA holds a folder for each public set. Stopped, it resumes where it was.
set -euo pipefail
data=${1:?give the folder of the public sets}
shift
root=$(dirname "$0")/..
multi_hop=(hotpotqa 2wikimultihopqa musique)

measure() {
    echo "== $*"
    hintgate eval "$data/$1/dev.jsonl.gz" --corpus "$data/$1/corpus.jsonl.gz" "${@:2}"
}

retrieval() {
    for set in "${multi_hop[@]}" doc2dial mtrag xquad_en xquad_ru jsquad; do
        measure "$set" --evidence-only
    done
}

history() {
    local alone
    alone=$(mktemp -d)/mtrag-alone.jsonl
    gzip -dc "$data/mtrag/dev.jsonl.gz" | python -c 'import json, sys
for line in sys.stdin: print(json.dumps(json.loads(line) | {"history": []}))' >"$alone"
    measure mtrag --evidence-only
    echo "== mtrag without the history"
    hintgate eval "$alone" --corpus "$data/mtrag/corpus.jsonl.gz" --evidence-only
}

left_out() {
    local trained searched=()
    trained=${HINTGATE_HOME:-.}/checkpoint-left-out
    for set in "${multi_hop[@]}" clapnq jsquad squad2 xquad_en xquad_ru workplace; do
        searched+=(--evidence-only-set "$set")
    done
    hintgate train "$data" "$root/datasets" --per-set 400 --out "$trained" "${searched[@]}" \
        --exclude={doc2dial,mtrag,tatqa,ragtruth,wice,halueval_qa}
    for set in doc2dial mtrag; do
        HINTGATE_CHECKPOINT=$trained measure "$set" --evidence-only
    done
}

answers() {
    for set in "${multi_hop[@]}"; do measure "$set" --limit 200; done
}

gate() {
    measure xquad_en --limit 200
    measure squad2 --limit 200
    echo "== workplace"
    hintgate eval "$root/datasets/workplace/dev.jsonl" --corpus "$root/datasets/workplace/documents"
    echo "== off topic"
    hintgate eval "$data/hotpotqa/dev.jsonl.gz" --corpus "$root/datasets/workplace/documents" --limit 100
    hintgate eval "$root/datasets/workplace/dev.jsonl" --corpus "$data/hotpotqa/corpus.jsonl.gz"
}

check() {
    for set in ragtruth halueval_qa; do
        echo "== $set"
        hintgate eval "$data/$set/dev.jsonl.gz"
    done
}

latency() { # on a quiet machine
    for set in hotpotqa xquad_en; do
        measure "$set" --limit 30 --fresh --out "$(mktemp)"
    done
}

parts=("$@")
[ ${#parts[@]} -gt 0 ] || parts=(retrieval history left_out answers gate check latency)
for part in "${parts[@]}"; do "$part"; done
