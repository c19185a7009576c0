#!/usr/bin/env bash
# Prints the figures of docs/benchmarks.md: benchmarks/quality.sh DATA [PART...]
# DATA holds a folder for each public set. Stopped, it resumes where it was.
set -euo pipefail
data=${1:?give the folder of the public sets}
shift
multi_hop=(hotpotqa 2wikimultihopqa musique)

measure() {
    echo "== $*"
    hintgate eval "$data/$1/test.jsonl.gz" --corpus "$data/$1/corpus.jsonl.gz" "${@:2}"
}

retrieval() {
    for set in "${multi_hop[@]}" doc2dial covidqa; do measure "$set" --limit 300 --evidence-only; done
}

answers() {
    for set in "${multi_hop[@]}"; do measure "$set" --limit 80; done
}

check() {
    for set in ragtruth halueval_qa; do
        echo "== $set"
        hintgate eval "$data/$set/dev.jsonl.gz"
    done
}

parts=("$@")
[ ${#parts[@]} -gt 0 ] || parts=(retrieval answers check)
for part in "${parts[@]}"; do "$part"; done
