"""`make demo`: crawl the demo shop, redesign it in mid-crawl, and watch the crawl mend itself."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from demo_shop import Shop, book
from shop.spiders.auto import Auto

HERE = Path(__file__).parent


def crawl(shop, output, spider, feed, **settings):
    """Run a spider, show what scrapy-extract logged, and return the feed's rows."""
    print(f"$ scrapy crawl {spider} -O {os.path.relpath(output / feed)}")
    settings["EXTRACT_DIR"] = output / "state"
    options = [f"-s{name}={value}" for name, value in settings.items()]
    command = [sys.executable, "-m", "scrapy", "crawl", spider, "-O", output / feed, *options]
    done = subprocess.run(
        command, cwd=HERE, env=os.environ | {"SHOP_URL": shop.url}, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    for line in done.stderr.splitlines():
        if "[scrapy_extract.extension]" in line:
            print(" ", line.partition("] ")[2])
    with (output / feed).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def is_right(row):
    truth = book(int(row["url"].rpartition("/")[2]))
    found = row | {"tags": json.loads(row["tags"])}
    return all(found[name] == truth[name] for name in truth if name != "id")


def main(output):
    shutil.rmtree(output / "state", ignore_errors=True)
    output.mkdir(exist_ok=True)
    with Shop() as shop:
        print("1. A schema and no callback.\n")
        for row in crawl(shop, output, "books", "books.csv")[:3]:
            print(" ", {name: value for name, value in row.items() if value not in ("", "[]")})

        print("\n2. No selectors: two example records, and the crawl learns its own.\n")
        # The examples name the shop's usual port, and this one is on a free port.
        examples = (HERE / "shop/examples.jsonl").read_text(encoding="utf-8")
        (output / "examples.jsonl").write_text(examples.replace("http://127.0.0.1:8765", shop.url))
        strategy = json.dumps(
            Auto.custom_settings["EXTRACT_STRATEGY"] | {"examples": str(output / "examples.jsonl")}
        )
        crawl(shop, output, "auto", "learned.csv", EXTRACT_STRATEGY=strategy)

        print("\n3. The same crawl, but the shop is redesigned after 30 pages.\n")
        shop.redesign_after = 30
        report = output / "report.html"
        rows = crawl(
            shop, output, "auto", "repaired.csv", EXTRACT_STRATEGY=strategy, EXTRACT_REPORT=report
        )
    right = sum(map(is_right, rows))
    print(f"\n{right} of {shop.size} books are right, with no model. See {os.path.relpath(report)}")
    return right != shop.size or len(rows) != shop.size


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).absolute() if sys.argv[1:] else HERE.absolute() / "output"))
