"""`make bench`. Name parts to run only those: `make bench ARGS="schemas text"`."""

import argparse

from benchmarks import adaptive, builtin, changes, crawls, pages
from benchmarks.corpus import Corpus
from benchmarks.timing import run_parts

PARTS = [
    pages.schemas,
    pages.scaling,
    pages.learning,
    pages.text,
    builtin.against_parsel,
    pages.model_overhead,
    crawls.whole_crawl,
    crawls.memory,
    crawls.teaching,
    crawls.site_memory,
    adaptive.calls,
    adaptive.stall,
    adaptive.sites,
    adaptive.checks,
    crawls.workers,
    changes.tracking,
    changes.million,
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--corpus", type=Corpus, help="real pages for the text benchmarks")
    arguments = parser.parse_args()
    run_parts({part.__name__: part for part in PARTS}, arguments.parts, arguments.corpus)
