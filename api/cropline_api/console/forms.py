"""A process's form, from its declaration alone."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from cropline.errors import BadInput, NotFound
from cropline.formats.tables.schema import ColumnSchema
from cropline.jobs.backend import Backend
from cropline.jobs.references import References
from cropline.processes.declaration import Process
from cropline.processes.typed_text import takes_only_lists
from cropline_api.console.controls import Control, Entries, as_entry, process_controls
from cropline_api.console.next_steps import fits
from cropline_api.console.offers import Offer, find_offers


@dataclass(frozen=True)
class ControlGroup:
    title: str
    controls: list[Control]
    unfolded: bool


class ProcessForm:
    def __init__(self, process: Process, entries: Entries) -> None:
        self.process, self.entries = process, entries
        self.controls = process_controls(process)
        self.files = {
            name: entries[name][0] for name in process.file_inputs if any(entries.get(name, ())[:1])
        }
        self.offers: dict[str, Offer] = {}
        self.infos: dict[str, dict[str, Any]] = {}  # what each chosen file holds

    def look_up(self, backend: Backend, tenant_id: str) -> None:
        """Find the files to offer, and the columns of the tables that are chosen."""
        with backend.database.connect() as connection:
            self.offers = find_offers(connection, tenant_id, list(self.files.values()))
        resolve = References(backend, tenant_id)
        for name, reference in self.files.items():
            if (kind := self.process.file_inputs[name].kind) != "images":
                try:
                    source = resolve(name, reference, kind)
                except (BadInput, NotFound):
                    continue  # the form shows that it is gone
                self.infos[name] = source.info if source else {}
        for name, of in self.process.column_inputs.items():
            self.controls[name].options = {
                as_entry(column["name"]): column["name"]
                for table in of.tables
                for column in _columns(self.infos.get(table, {}))
                if not of.numeric or ColumnSchema(**column).holds_numbers
            }

    @property
    def columns(self) -> set[str]:
        """Those of the chosen files, which messages may quote."""
        return {column["name"] for info in self.infos.values() for column in _columns(info)}

    def offers_for(self, name: str) -> list[Offer]:
        """Uploads of the right kind, outputs that make sense here, and whatever is chosen."""
        kind, chosen = self.process.file_inputs[name].kind, self.files.get(name, "")
        if chosen.startswith("["):  # several files, which only a program can give
            return [Offer(chosen, kind, "The same files as before", 0, "/data")]
        return [
            offer
            for offer in self.offers.values()
            if offer.kind == kind
            if not offer.is_output
            or offer.reference == chosen
            or fits(offer.uses, kind, self.process, name)
        ]

    def groups(self, blamed: Collection[str]) -> list[ControlGroup]:
        """The main inputs; the other files, each with its columns; and the other settings."""
        main, columns = main_inputs(self.process), self.process.column_inputs
        tables = {name: of.table for name, of in columns.items() if name not in main}
        files = [
            name
            for file in self.process.file_inputs
            if file not in main
            for name in (file, *(name for name, table in tables.items() if table == file))
        ]
        rest = [name for name in self.controls if name not in main and name not in files]
        touched = {name for name, c in self.controls.items() if c.is_set(self.entries)} | {*blamed}
        groups = [
            self._group("", main, unfolded=True),
            self._group("Other files", files, self._takes_any_data or bool(touched & {*files})),
            self._group("More settings", rest, bool(touched & {*rest})),
        ]
        return [group for group in groups if group.controls]

    def _group(self, title: str, names: list[str], unfolded: bool) -> ControlGroup:
        return ControlGroup(title, [self.controls[name] for name in names], unfolded)

    @property
    def _takes_any_data(self) -> bool:
        """Whether only a model is required, on which it depends which other files are needed."""
        required = self.process.schema.get("required", ())
        kinds = {given.kind for name, given in self.process.file_inputs.items() if name in required}
        return kinds == {"model"}


def _columns(info: dict[str, Any]) -> list[dict[str, Any]]:
    return list(info["plots"]["fields"] if "plots" in info else info.get("columns", ()))


def main_inputs(process: Process) -> list[str]:
    """Those that are required or in the example: files first, and optional lists last."""
    required, properties = process.schema.get("required", ()), process.schema["properties"]
    named = {*required, *process.example}
    named |= {of.table for name, of in process.column_inputs.items() if name in named}
    return sorted(
        (name for name in properties if name in named or not named),
        key=lambda name: (
            name not in process.file_inputs,
            name not in required,
            name not in required and takes_only_lists(properties[name]),
        ),
    )
