"""Models that use what Pydantic offers, for the schemas that it emits."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from ipaddress import IPv4Address, IPv4Interface, IPv6Network
from pathlib import Path
from re import Pattern
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import (
    UUID4,
    UUID7,
    AfterValidator,
    AwareDatetime,
    Base64Str,
    BaseModel,
    ConfigDict,
    DirectoryPath,
    Field,
    FilePath,
    HttpUrl,
    IPvAnyAddress,
    IPvAnyInterface,
    IPvAnyNetwork,
    Json,
    PositiveInt,
    PostgresDsn,
    SecretStr,
)


class Currency(str, Enum):
    USD = "USD"
    EUR = "EUR"


class Card(BaseModel):
    kind: Literal["card"]
    last4: str = Field(pattern=r"^\d{4}$")
    fee: Decimal


class Transfer(BaseModel):
    kind: Literal["transfer"]
    iban: str
    fee: Decimal


class Category(BaseModel):
    name: str
    parent: "Category | None" = None


class Line(BaseModel):
    model_config = ConfigDict(extra="forbid")
    quantity: PositiveInt
    price: Decimal = Field(gt=0, max_digits=10, decimal_places=2)


class Invoice(BaseModel):
    """An invoice."""

    id: UUID
    revision: UUID4
    currency: Currency = Field(description="ISO 4217")
    total: Decimal = Field(json_schema_extra={"x-unit": "major"})
    discount: Decimal | None = None
    rate: float = Field(examples=[0.2], deprecated=True)
    paid: bool = False
    issued: date
    due: AwareDatetime | None
    note: str | None = None
    payment: Annotated[Card | Transfer, Field(discriminator="kind")]
    category: Category
    lines: list[Line]


class Everything(BaseModel):
    fee: Annotated[Decimal, AfterValidator(abs), Field(max_digits=8, decimal_places=2)]
    at: datetime
    clock: time
    span: timedelta
    url: HttpUrl
    dsn: PostgresDsn
    secret: SecretStr
    blob: bytes
    encoded: Base64Str
    nested: Json[list[int]]
    path: Path
    file: FilePath
    folder: DirectoryPath
    regex: Pattern[str]
    newest: UUID7
    host: IPv4Address
    interface: IPv4Interface
    network: IPv6Network
    any_address: IPvAnyAddress
    any_interface: IPvAnyInterface
    any_network: IPvAnyNetwork
    pair: tuple[int, str]
    tags: set[str]
    prices: dict[Currency, Decimal]
    anything: Any
    level: Literal[1, 2, 3]
    ranged: Decimal = Field(ge=1, le=5, multiple_of=Decimal("0.5"))
    later: date = Field(gt=date(2020, 1, 1))
