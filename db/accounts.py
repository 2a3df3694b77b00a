"""Who may log in to a workbench that is served beyond loopback."""

from typing import Literal, NamedTuple

from sqlalchemy import Connection, delete, select

from .database import upsert
from .tables import accounts

Role = Literal["admin", "annotator"]


class Account(NamedTuple):
    name: str
    role: Role
    password_hash: str


def read(connection: Connection) -> list[Account]:
    return [Account(*row) for row in connection.execute(select(accounts).order_by(accounts.c.name))]


def save(connection: Connection, account: Account) -> None:
    insert = upsert(connection, accounts).values(account._asdict())
    connection.execute(
        insert.on_conflict_do_update(index_elements=["name"], set_=account._asdict())
    )


def remove(connection: Connection, name: str) -> None:
    connection.execute(delete(accounts).where(accounts.c.name == name))
