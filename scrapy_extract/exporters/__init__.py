"""Feed exporters that lose nothing of extracted items, and leave the others to Scrapy."""

from scrapy_extract.exporters.csv import CsvItemExporter
from scrapy_extract.exporters.json import JsonItemExporter, JsonLinesItemExporter
from scrapy_extract.exporters.xlsx import XlsxItemExporter
from scrapy_extract.exporters.xml import XmlItemExporter

__all__ = [
    "CsvItemExporter",
    "JsonItemExporter",
    "JsonLinesItemExporter",
    "XlsxItemExporter",
    "XmlItemExporter",
]
