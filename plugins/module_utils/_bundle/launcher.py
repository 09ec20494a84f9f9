import sys

if sys.version_info < (3, 6):  # this file keeps to syntax that older ones can parse, so that they get this far
    sys.stderr.write("timekeeping: this needs Python 3.6 or newer. Run it with one, as in: python3.11 timekeeping\n")
    raise SystemExit(3)

from importlib.machinery import ModuleSpec
from types import ModuleType

# The collection's module_utils, by their names. Each is compiled only when it is imported.
SOURCES = {}  # type: dict[str, str]
# The sources go here.


class Importer:
    def __init__(self) -> None:
        self._packages = {name[:index] for name in SOURCES for index in (name.find("."), name.rfind("."))}

    def find_spec(self, name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if name in SOURCES or name in self._packages:
            return ModuleSpec(name, self, is_package=name in self._packages)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(SOURCES.get(module.__name__, ""), module.__name__, "exec"), module.__dict__)

    def get_source(self, name: str) -> str:
        return SOURCES[name]


if __name__ == "__main__":
    sys.meta_path.insert(0, Importer())
    raise SystemExit(__import__("timekeeping._tool.main", fromlist=["main"]).main(sys.argv[1:]))
