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
    for set in "${multi_hop[@]}" doc2dial xquad_en; do
        for strategy in hint one-shot; do
            measure "$set" --strategy "$strategy" --evidence-only
        done
    done
}

answers() {
    for set in "${multi_hop[@]}"; do
        for strategy in hint one-shot; do
            measure "$set" --strategy "$strategy" --limit 150
        done
    done
}

gate() {
    measure xquad_en --limit 150
    measure squad2 --limit 200
    echo "== workplace"
    hintgate eval "$root/datasets/workplace/dev.jsonl" --corpus "$root/datasets/workplace/documents"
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
[ ${#parts[@]} -gt 0 ] || parts=(retrieval answers gate check latency)
for part in "${parts[@]}"; do "$part"; done
