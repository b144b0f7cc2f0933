"""A strict reader of the format, written from docs/format.md alone. An invalid edit fails it."""

import json
from pathlib import Path

import torch


class Spelled(str):
    def __repr__(self):
        return str(self)


def mentions(thing):
    """The {"n": id} objects of encoded arguments, left to right."""
    if isinstance(thing, dict):
        return [thing] if "n" in thing else mentions(list(thing.values()))
    return [m for item in thing for m in mentions(item)] if isinstance(thing, list) else []


class Replayed:
    """One graph with its subgraphs."""

    def __init__(self, record, tables):
        self.record, self.tables, self.state = record, tables, 0
        self.nodes, self.used_ids, self.bodies = {}, set(), {}
        for body in record["subgraphs"]:
            self.insert_subgraph(body["id"], body.get("parent"), body["name"])
            for form in body["nodes"]:
                self._place(body["id"], None, form)

    def lookup(self, table, key):
        return self.tables[table][key] if isinstance(key, int) else key

    def apply(self, step):
        for number in [*step.get("matched", []), *filter(None, [step.get("anchor")])]:
            assert number in self.nodes, f"node {number} is matched but absent"
        for verb, *operands in json.loads(json.dumps(step["edits"])):
            getattr(self, verb)(*operands)
        self.state += 1

    def _place(self, body, before, form):
        number, name, *call, value, origin = form[:8]
        assert number not in self.used_ids
        self.used_ids.add(number)
        node = {"body": body, "name": None, "call": call, "value": value, "origin": origin}
        self.nodes[number] = {**node, "from": form[8:] and form[8]}
        order = self.bodies[body]["order"]
        order.insert(len(order) if before is None else order.index(before), number)
        self.rename(number, name)

    def _check_inputs(self, number):
        node = self.nodes[number]
        assert all(self.nodes[m["n"]]["body"] == node["body"] for m in mentions(node["call"]))

    def insert(self, body, before, form):
        assert all(mention["n"] in self.nodes for mention in mentions(form[4:6]))
        self._place(body, before, form)
        self._check_inputs(form[0])

    def erase(self, number):
        users = [n for n in self.nodes.values() if {"n": number} in mentions(n["call"])]
        assert not users, f"{self.nodes[number]['name']} is erased but used"
        self.bodies[self.nodes.pop(number)["body"]]["order"].remove(number)

    def move(self, number, before):
        order = self.bodies[self.nodes[number]["body"]]["order"]
        order.remove(number)
        order.insert(len(order) if before is None else order.index(before), number)

    def input(self, number, mention, other):
        mentions(self.nodes[number]["call"])[mention]["n"] = other
        self._check_inputs(number)

    def call(self, number, *call):
        self.nodes[number]["call"] = list(call)
        self._check_inputs(number)

    def value(self, number, value):
        self.nodes[number]["value"] = value

    def origin(self, number, origin):
        self.nodes[number]["origin"] = origin

    def rename(self, number, name):
        order = self.bodies[self.nodes[number]["body"]]["order"]
        assert all(self.nodes[n]["name"] != name for n in order), f"{name} is taken"
        self.nodes[number]["name"] = name

    def insert_subgraph(self, number, parent, name):
        assert number not in self.bodies and (parent is None or parent in self.bodies)
        self.bodies[number] = {"parent": parent, "name": name, "order": []}

    def erase_subgraph(self, number):
        assert not self.bodies.pop(number)["order"]

    def name(self, number):
        return self.nodes[number]["name"]

    def named(self, name):
        return next(node for node in self.nodes.values() if node["name"] == name)

    def origin_of(self, name):
        origin = self.lookup("origins", self.named(name)["origin"]) or {}
        return {key: self.lookup("texts", text) for key, text in origin.items()}

    def _argument(self, given):
        if isinstance(given, list):
            return [self._argument(item) for item in given]
        if not isinstance(given, dict):
            return given
        if "new" in given:
            kwargs = self._argument(given.get("kwargs", []))
            make = {"slice": slice, "device": torch.device}[given["new"]]
            return make(*self._argument(given["args"]), **self._keywords(kwargs))
        ((kind, content),) = given.items()
        if kind in ("n", "py", "float"):
            return Spelled(self.name(content) if kind == "n" else content)
        items = self._argument(content)
        return tuple(items) if kind == "tuple" else self._keywords(items)

    @staticmethod
    def _keywords(flat):
        return dict(zip(flat[::2], flat[1::2], strict=True))

    def _value(self, value, storages):
        if isinstance(value, list):
            return [self._value(item, storages) for item in value]
        if value is None or "sym" in value:
            return value and value["sym"]
        tensor = self.lookup("tensors", value["tensor"])
        sizes = [list(map(str, tensor[key])) for key in ("shape", "stride")]
        storage = storages.setdefault(value["storage"], len(storages))
        return [tensor["dtype"], *sizes, str(tensor["offset"]), tensor["device"], storage]

    def listing(self, body=0):
        """As `listing_of` gives for the live graph."""
        storages, lines = {}, []
        for node in map(self.nodes.get, self.bodies[body]["order"]):
            op, target = (self.lookup("texts", text) for text in node["call"][:2])
            args, kwargs = self._argument(node["call"][2:])
            call = f"{op} {target.rpartition('.')[2]} {args} {self._keywords(kwargs)}"
            lines.append(f"{node['name']} = {call} -> {self._value(node['value'], storages)}")
        children = {b["name"]: n for n, b in self.bodies.items() if b["parent"] == body}
        return [*lines, *([name, self.listing(children[name])] for name in sorted(children))]


def _live_value(value, storages):
    if isinstance(value, list | tuple):
        return [_live_value(item, storages) for item in value]
    if not isinstance(value, torch.Tensor):
        return str(value) if isinstance(value, torch.types.py_sym_types) else None
    sizes = [list(map(str, each)) for each in (value.shape, value.stride())]
    storage = storages.setdefault(value.untyped_storage()._cdata, len(storages))
    return [str(value.dtype)[6:], *sizes, str(value.storage_offset()), str(value.device), storage]


def listing_of(module):
    """All that a replay must get right, taken from PyTorch without the recorder's help."""
    storages, lines = {}, []
    for node in module.graph.nodes:
        target = str(getattr(node.target, "__name__", node.target)).rpartition(".")[2]
        value = node.op != "output" and node.meta.get("val", node.meta.get("example_value"))
        args, kwargs = torch.fx.map_arg((node.args, node.kwargs), lambda n: Spelled(n.name))
        call = f"{node.op} {target} {_plain(list(args))} {_plain(kwargs)}"
        lines.append(f"{node.name} = {call} -> {_live_value(value, storages)}")
    children = {n: m for n, m in module._modules.items() if isinstance(m, torch.fx.GraphModule)}
    return [*lines, *([name, listing_of(children[name])] for name in sorted(children))]


def _plain(thing):
    if isinstance(thing, list | tuple):
        return (list if isinstance(thing, list) else tuple)(map(_plain, thing))
    if isinstance(thing, torch._ops.OpOverload):
        return Spelled(f"torch.ops.{thing}")
    return {k: _plain(v) for k, v in thing.items()} if isinstance(thing, dict) else thing


class Recording:
    """A file, replayed to its end."""

    def __init__(self, path=None):
        self.records, self.graphs, self._section = [], [], {}
        for line in Path(path).read_bytes().splitlines() if path else ():
            self.add(json.loads(line))

    def add(self, record):
        kind = record["type"]
        if kind == "fxlens":
            self._section = {}
            self.tables = {"texts": [], "tensors": [], "origins": []}
        elif kind == "shared":
            for name, table in self.tables.items():
                table += record.get(name, [])
        elif kind == "graph":
            copy = json.loads(json.dumps(record))
            self._section[record["id"]] = Replayed(copy, self.tables)
            self.graphs.append(self._section[record["id"]])
        elif kind == "step":
            self._section[record["graph"]].apply(record)
        self.records.append(record)

    def all(self, kind, /, **keys):
        chosen = (record for record in self.records if record["type"] == kind)
        return [r for r in chosen if all(r.get(k.rstrip("_")) == v for k, v in keys.items())]

    def one(self, kind, /, **keys):
        (record,) = self.all(kind, **keys)
        return record

    def first_name(self, record, key):
        """The name that a node of the graph's first state had."""
        start = self.one("graph", id=record["graph"])["subgraphs"]
        return next(n[1] for body in start for n in body["nodes"] if n[0] == record[key])
