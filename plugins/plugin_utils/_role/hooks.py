"""Finds a hook's task file, and checks that Ansible can load it. Ansible would find out only after the reboot."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.mod_args import ModuleArgsParser
from ansible.plugins.loader import action_loader, module_loader

from .settings import bad_variables

COLLECTIONS = ["timekeeping.linux", "ansible.legacy"]  # where a task inside the role looks for a short name
INCLUDES = ("include_tasks", "import_tasks")
DEEPEST_INCLUDE = 10
TEMPLATE_MARKS = ("{{", "{%", "{#")


class Hook(NamedTuple):
    path: str
    digest: str  # of its content, and that of the files beside it that it includes


def find_hook(loader: DataLoader, playbook_dir: str, variable: str, name: str) -> Hook:
    """Returns the hook that `variable` names. Raises an error if its file is missing or Ansible cannot load it."""
    # The collection's own playbooks live far from the user, so the working directory is searched too.
    places = [os.path.abspath(os.path.join(base, os.path.expanduser(name))) for base in (playbook_dir, os.getcwd())]
    path = next((place for place in places if os.path.isfile(place)), None)
    if path is None:
        raise bad_variables(f"{variable} names the task file {name}, and there is none at {places[-1]}.")
    if any(mark in path for mark in TEMPLATE_MARKS):  # ansible-core 2.16 would evaluate it as it includes the file
        raise bad_variables(f"{variable}: Ansible would take the path {path} for a template. Rename it.")
    reader = HookReader(loader)
    problem = next(reader.file_problems(path, depth=0), None)
    if problem:
        raise bad_variables(f"{variable}: {problem}")
    content = b"\0".join(reader.contents)
    return Hook(path, f"sha256:{hashlib.sha256(content).hexdigest()}")


class HookReader:
    """Reads a hook's task file and the files that it includes, and finds what Ansible could not load."""

    def __init__(self, loader: DataLoader) -> None:
        self._loader = loader
        self.contents: list[bytes] = []  # of each file that it has read

    def file_problems(self, path: str, depth: int) -> Iterator[str]:
        """Yields a sentence for each problem in a task file. `depth` counts the includes that led to the file."""
        try:
            content = Path(path).read_bytes()
            self.contents.append(content)
            if "\0" in content.decode():  # UTF-16 can decode as UTF-8, with a NUL beside each letter
                raise UnicodeError
            tasks = self._loader.load_from_file(path)
        except UnicodeError:
            yield f"{path} is not UTF-8 text. Save it as UTF-8."
        except (OSError, AnsibleError) as error:
            yield f"{path} cannot be read as YAML: {error}"
        else:
            if tasks or depth == 0:  # an included file may be empty, but the hook's own file may not
                yield from self._list_problems(path, tasks or None, depth)

    def _list_problems(self, path: str, tasks: Any, depth: int) -> Iterator[str]:
        if not isinstance(tasks, list) or not all(isinstance(task, Mapping) and "hosts" not in task for task in tasks):
            yield f"{path} must be a list of tasks, not empty and not a playbook."
            return
        for task in tasks:
            if "block" in task:
                for part in ("block", "rescue", "always"):
                    yield from self._list_problems(path, task.get(part) or [], depth)
            else:
                yield from self._task_problems(path, task, depth)

    def _task_problems(self, path: str, task: Mapping[str, Any], depth: int) -> Iterator[str]:
        collections = [*(task.get("collections") or []), *COLLECTIONS]
        try:
            action, arguments, __ = ModuleArgsParser(task, collections).parse(skip_action_validation=True)
        except AnsibleError as error:
            yield f"{path} has a task that Ansible cannot load: {error.message}"
            return
        plugins = (module_loader, action_loader)
        # A module whose name is a template is known only at run time.
        if "{{" not in action and not any(kind.has_plugin(action, collection_list=collections) for kind in plugins):
            yield f"{path} uses the module {action}, which is not installed. Install its collection, or fix the name."
        if action.rpartition(".")[2] in INCLUDES and depth < DEEPEST_INCLUDE:
            # A name that is a template, or a file elsewhere on Ansible's search path, is known only at run time.
            included = os.path.join(os.path.dirname(path), str(arguments.get("file") or arguments.get("_raw_params")))
            if os.path.isfile(included):
                yield from self.file_problems(included, depth + 1)
