"""An initramfs of busybox and a script, for the boots that tiny-initramfs cannot do."""

from tests.lab.tools import run

START = """\
#!/bin/busybox sh
set -e
/bin/busybox --install -s /bin
mkdir -p /proc /sys /dev /sysroot
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
modprobe -a {modules}
"""


def make_initramfs(target, root, modules, script, programs=()):
    """It loads `modules`, and runs `script`. The modules, a static busybox and `programs` are taken from `root`."""
    tree = target.with_name("initramfs")
    (kernel,) = (root / "lib/modules").iterdir()
    needs = dict(line.split(":") for line in (kernel / "modules.dep").read_text().splitlines())
    found = {name: path for name in modules for path in needs if path.endswith(f"/{name}.ko")}  # the rest is built in
    module_files = {
        "modules.dep",
        *found.values(),
        *(other for path in found.values() for other in needs[path].split()),
    }
    for name in ("bin/busybox", *programs, *(f"lib/modules/{kernel.name}/{path}" for path in module_files)):
        # A link is followed as in `root`, never into this machine's files.
        source = root / name
        if source.is_symlink() and source.readlink().is_absolute():
            source = root / source.readlink().relative_to("/")
        run("install", "-D", source, tree / name)
    (tree / "init").write_text(START.format(modules=" ".join(found)) + script)
    (tree / "init").chmod(0o755)
    names = "".join(f"{path.relative_to(tree)}\n" for path in sorted(tree.rglob("*")))
    run("cpio", "--create", "--format=newc", "--quiet", "-O", target, stdin=names, cwd=tree)
    run("rm", "-r", tree)
