import sys

if sys.version_info < (3, 6):  # this file keeps to syntax that older ones can parse, so that they get this far
    sys.stderr.write("timekeeping: this needs Python 3.6 or newer. Run it with one, as in: python3.11 timekeeping\n")
    raise SystemExit(3)

import zlib
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType

# The collection's module_utils, by their names. Each is compiled only when it is imported.
SOURCES = {}  # type: dict[str, str]
# The sources go here.


class Importer:
    def __init__(self) -> None:
        self.compiled = {}  # type: dict[str, CodeType]
        self._packages = {name[:index] for name in SOURCES for index in (name.find("."), name.rfind("."))}

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if name in SOURCES or name in self._packages:
            return ModuleSpec(name, self, is_package=name in self._packages)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(self._code_of(module.__name__), module.__dict__)

    def get_source(self, name: str) -> str:
        return SOURCES[name]

    def checksum(self) -> int:
        return zlib.crc32("".join(SOURCES.values()).encode("utf-8"))

    def _code_of(self, name: str) -> CodeType:
        if name not in self.compiled:
            self.compiled[name] = compile(SOURCES.get(name, ""), name, "exec")
        return self.compiled[name]


if __name__ == "__main__":
    sys.meta_path.insert(0, Importer())
    raise SystemExit(__import__("timekeeping._tool.main", fromlist=["main"]).main(sys.argv[1:]))
