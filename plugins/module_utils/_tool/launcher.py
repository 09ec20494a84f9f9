import sys

if sys.version_info < (3, 6):  # this file keeps to syntax that Python 2 can parse, so that it gets this far
    sys.stderr.write("timekeeping: this needs Python 3.6 or newer. Run it with one: python3.11 timekeeping\n")
    sys.exit(3)

from importlib.machinery import ModuleSpec

# The collection's module_utils, by their names. Each is compiled only when it is imported.
SOURCES = {}  # type: dict[str, str]
# The sources go here.


class Importer:
    def find_spec(self, name, path=None, target=None):  # type: (str, object, object) -> ModuleSpec | None
        is_package = any(other.startswith(name + ".") for other in SOURCES)
        if is_package or name in SOURCES:
            return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]
        return None

    def create_module(self, spec):  # type: (ModuleSpec) -> None
        return None

    def exec_module(self, module):  # type: (type) -> None
        exec(compile(self.get_source(module.__name__), module.__name__, "exec"), module.__dict__)

    def get_source(self, name):  # type: (str) -> str
        return SOURCES.get(name, "")


if __name__ == "__main__":
    sys.meta_path.insert(0, Importer())
    sys.exit(__import__("timekeeping._tool.main", fromlist=["main"]).main(sys.argv[1:]))
