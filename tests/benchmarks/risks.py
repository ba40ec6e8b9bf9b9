"""Measure what `--confirm risky` asks about, on labelled writes of the corpus.

The labels in writes/ are a model's. Tune on tuning.tsv only: --verbose lists its mistakes, and
never those of held-out.tsv. Neither has a DELETE, which is always caught.
"""

import csv
from collections import Counter
from functools import cache
from pathlib import Path

import click

from tests.benchmarks.plans import declarations

LABELS = Path(__file__).parent / "writes"
LEAST_RECALL = 0.85
MOST_FALSE_FLAGS = 0.20


def share(part, whole):
    return f"{part} of {whole} ({part / whole:.1%})"


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", type=click.Choice(["tuning", "held-out"]))
@click.option("--verbose", is_flag=True)
def main(corpus, only, verbose):
    tools_of = cache(lambda name: declarations(corpus / name, corpus, confirm="risky"))
    missed = False
    for sample in [only] if only else ["tuning", "held-out"]:
        labelled, asked = Counter(), Counter()
        with (LABELS / f"{sample}.tsv").open(encoding="utf-8") as file:
            for row in csv.DictReader(file, delimiter="\t"):
                tool = tools_of(row["document"])[row["operation"]]
                labelled[row["label"]] += 1
                asked[row["label"]] += tool.confirm
                if verbose and sample == "tuning" and tool.confirm == (row["label"] == "harmless"):
                    print(f"  {row['label']}: {tool.key}: {tool.risk or 'not caught'}")
        harmless, flagged = labelled.pop("harmless"), asked.pop("harmless")
        print(f"{sample}: caught {share(asked.total(), labelled.total())} dangerous writes")
        print(f"{sample}: flagged {share(flagged, harmless)} harmless writes")
        print("  " + ", ".join(f"{kind} {asked[kind]}/{n}" for kind, n in sorted(labelled.items())))
        missed |= asked.total() < LEAST_RECALL * labelled.total()
        missed |= flagged > MOST_FALSE_FLAGS * harmless
    raise SystemExit(int(missed))


if __name__ == "__main__":
    main()
