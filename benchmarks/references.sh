#!/usr/bin/env bash
# Makes the quick reference runs again, and the tables in the docs. Leave the machine idle meanwhile,
# because the runs record their timings.
set -euo pipefail
cd "$(dirname "$0")/.."
git diff --quiet HEAD -- harness tasks plugins || { echo "Commit first: the runs record the commit." >&2; exit 1; }
commit=$(git rev-parse HEAD)
out=${1:-$(mktemp -d)}
run() { tabqa-bench run --out "$out" "$@"; }
light=(--model random --model first_row --model overlap --model tfidf --model rowreader)

tabqa-bench reproduce --out "$out"
run "${light[@]}" --split 1 --split 2 --split 3
run "${light[@]}" --suite lay --suite negation --suite long
run --model random --model first_row --model overlap --suite instruct --suite reason
run --model inmtm --suite instruct --perturb paper
run --model inmtm --suite instruct \
  --perturb mismatched_prompt,mismatched_example,no_prompt,no_example,no_instruction,paraphrase
run --model hf-qa:distilbert/distilbert-base-cased-distilled-squad
run --model hf:google/flan-t5-small --model hf:google/flan-t5-base
run --model hf:HuggingFaceTB/SmolLM2-135M-Instruct

# DATA may name a folder of local copies. Otherwise the data sets are downloaded.
public() { run ${DATA:+--data "$DATA"} "$@"; }
seven=(--suite={wtq,tabfact,tatqa,hitab,aitqa,fetaqa,scitab})
for limit in "" --limit=50; do
  public --model first_row --suite={wtq,tatqa,hitab,aitqa,fetaqa} $limit
  public --model constant:entailed --suite tabfact $limit
  public --model constant:supports --suite scitab $limit
done
public --model hf:google/flan-t5-base -M max_length=16384 -M table_format=markdown "${seven[@]}" --limit 50

reference=leaderboards/tabqa_leaderboards/reference
find "$reference" -mindepth 1 -maxdepth 1 -type d ! -name '*_paper_*' -exec rm -r {} +
for info in "$out"/*/run.json; do
  folder=${info%/*}
  mkdir -p "$reference/${folder##*/}"
  cp "$folder/scores.jsonl" "$reference/${folder##*/}"
  sed "s/\"commit\": null/\"commit\": \"$commit\"/" "$info" >"$reference/${folder##*/}/run.json"
done
python tests/docs/test_published_tables.py
