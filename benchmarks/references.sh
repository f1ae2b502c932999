#!/usr/bin/env bash
# Makes the quick reference runs again, and the tables in the docs. Leave the machine idle meanwhile,
# because the runs record their timings.
set -euo pipefail
cd "$(dirname "$0")/.."
out=${1:-$(mktemp -d)}
run() { tabqa-bench run --out "$out" "$@"; }
light=(--model random --model first_row --model overlap --model tfidf --model rowreader)

tabqa-bench reproduce --out "$out"
run "${light[@]}" --split 1 --split 2 --split 3
run "${light[@]}" --suite lay --suite negation --suite long
run --model random --model first_row --model overlap --suite instruct --suite reason
tabqa-bench reproduce --out "$out" --suite instruct
run --model inmtm --suite instruct \
  --perturb={mismatched_prompt,mismatched_example,no_prompt,no_example,no_instruction,paraphrase}
run --model hf-qa:distilbert/distilbert-base-cased-distilled-squad
run --model hf:google/flan-t5-small --model hf:google/flan-t5-base
run --model hf:HuggingFaceTB/SmolLM2-135M-Instruct
run --model inmtm --suite lay --suite negation --suite long

reference=leaderboards/tabqa_leaderboards/reference
rm -rf "$reference"/*_quick_*
for folder in "$out"/*_quick_*; do
  mkdir -p "$reference/${folder##*/}"
  cp "$folder/run.json" "$folder/scores.jsonl" "$reference/${folder##*/}"
done
python tests/docs/test_published_tables.py
