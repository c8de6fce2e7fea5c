from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal


@dataclass
class Book:
    title: str
    price: Decimal | None = None
    isbn: str | None = None
    published: date | None = None
    tags: list[str] = field(default_factory=list)
    url: str | None = None
