"""`make demo`: watch a shop for two days from its URL alone, then see a crawl mend itself."""

import csv
import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

from demo_shop import NEXT_DAY, TEAS, Shop, book, tea
from shop.spiders.auto import Auto

HERE = Path(__file__).parent


def run(shop, output, arguments, **settings):
    """Run a command, and return what it printed and what it logged."""
    shown = (os.path.relpath(it) if isinstance(it, Path) else it for it in arguments)
    print(f"$ scrapy {' '.join(shown)}")
    settings["EXTRACT_DIR"] = output / "state"
    options = [f"-s{name}={value}" for name, value in settings.items()]
    command = [sys.executable, "-m", "scrapy", *arguments, *options]
    done = subprocess.run(
        command, cwd=HERE, env=os.environ | {"SHOP_URL": shop.url}, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout, done.stderr


def scrapy(shop, arguments, feed, **settings):
    """Run a command, show what scrapy-extract said, and return the feed's rows."""
    _, log = run(shop, feed.parent, [*arguments, "-O", feed], **settings)
    for line in log.splitlines():
        if "[scrapy_extract.extension]" in line:
            print(" ", line.partition("] ")[2])
        elif line.startswith("Changes in"):
            print(" ", line)
    with feed.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def crawl(shop, output, spider, feed, **settings):
    return scrapy(shop, ["crawl", spider], output / feed, **settings)


def watch(shop, output, *more):
    arguments = ["extract", f"{shop.url}/", "--site", "--type", "product", "--track", "teas"]
    return scrapy(shop, [*arguments, *more], output / "teas.csv")


def extract_teas(shop, output):
    rows = [row for row in watch(shop, output) if "/tea/" in row["url"]]
    found = {
        int(row["url"].rpartition("/")[2]): {name: row[name] for name in tea(1)} for row in rows
    }
    for number in (3, 4, 5):
        print(" ", found[number])
    right = sum(row == {name: str(it) for name, it in tea(n).items()} for n, row in found.items())
    print(f"  {right} of {len(TEAS)} teas are right.")
    return right == len(rows) == len(TEAS)


def show_changes(shop, output):
    shop.is_next_day = True
    watch(shop, output, "--report", output / "changes.html")
    table, _ = run(shop, output, ["changes", "teas"])
    print(textwrap.indent(table, "  "))
    rows = scrapy(shop, ["changes", "teas"], output / "changes.csv")
    changed = {int(row["url"].rpartition("/")[2]) for row in rows}
    right = len(changed & NEXT_DAY.keys())
    print(f"  {right} of {len(NEXT_DAY)} edited teas are found, and {len(changed) - right} others.")
    return changed == NEXT_DAY.keys()


def is_right(row):
    truth = book(int(row["url"].rpartition("/")[2]))
    found = row | {"tags": json.loads(row["tags"])}
    return all(found[name] == truth[name] for name in truth if name != "id")


def main(output):
    shutil.rmtree(output / "state", ignore_errors=True)
    output.mkdir(exist_ok=True)
    with Shop() as shop:
        print("1. Nothing but the shop's home page.\n")
        are_teas_right = extract_teas(shop, output)
        print("\n2. The same command a day later, and what has changed.\n")
        are_teas_right &= show_changes(shop, output)
        print("\n3. A schema and no callback.\n")
        for row in crawl(shop, output, "books", "books.csv")[:3]:
            print(" ", {name: value for name, value in row.items() if value not in ("", "[]")})

        print("\n4. No selectors: two example records, and the crawl learns its own.\n")
        # The examples name the shop's usual port, and this one is on a free port.
        examples = (HERE / "shop/examples.jsonl").read_text(encoding="utf-8")
        (output / "examples.jsonl").write_text(examples.replace("http://127.0.0.1:8765", shop.url))
        strategy = json.dumps(
            Auto.custom_settings["EXTRACT_STRATEGY"] | {"examples": str(output / "examples.jsonl")}
        )
        crawl(shop, output, "auto", "learned.csv", EXTRACT_STRATEGY=strategy)

        print("\n5. The same crawl, but the shop is redesigned after 30 pages.\n")
        shop.redesign_after = 30
        report = output / "report.html"
        rows = crawl(
            shop, output, "auto", "repaired.csv", EXTRACT_STRATEGY=strategy, EXTRACT_REPORT=report
        )
    right = sum(map(is_right, rows))
    print(f"\n{right} of {shop.size} books are right, with no model. See {os.path.relpath(report)}")
    return not are_teas_right or right != shop.size or len(rows) != shop.size


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).absolute() if sys.argv[1:] else HERE.absolute() / "output"))
