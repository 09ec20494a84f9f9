"""A node with containerd, and Kubernetes from conda-forge. Its overlay starts a cluster of that one node."""

import shutil
import tempfile
from pathlib import Path

from tests.lab.cache import cached
from tests.lab.downloads import apt_for
from tests.lab.image import make_disk
from tests.lab.images.variant import add_packages, export_kernel, kernel_release, variant
from tests.lab.packages import SUITE
from tests.lab.tools import run

VERSION = "1.34.3"
PROGRAMS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kubectl")
MODULES = ("overlay", "veth", "bridge", "stp", "llc")
PYTHON = "python3-minimal python3.11-minimal libpython3.11-minimal libpython3.11-stdlib libc6 libffi8 zlib1g libexpat1"


@variant("kubernetes")
def kubernetes_node(directory, root):
    add_packages(root, "containerd", "runc", "etcd-server", "containernetworking-plugins", "openssl")
    release, scratch = kernel_release(root), directory / "scratch"
    with apt_for(SUITE) as apt:
        apt.unpack([f"linux-image-{release}"], scratch)
    for name in MODULES:
        run("install", "-D", next(scratch.rglob(f"{name}.ko")), root / f"lib/modules/{release}/extra/{name}.ko")
    run("depmod", "--basedir", root, release)
    packages = (f"kubernetes-{part}={VERSION}" for part in ("server", "node", "client"))
    run("micromamba", "create", "--quiet", "--yes", "--prefix", scratch / "conda", "-c", "conda-forge", *packages)
    for name in PROGRAMS:
        shutil.copy(scratch / "conda/bin" / name, root / "usr/local/bin")
    shutil.rmtree(scratch)
    export_kernel(root, directory)
    make_disk(root, directory / "disk.raw")


def _python_root(directory):
    with apt_for(SUITE) as apt:
        apt.unpack([*PYTHON.split(), "libssl3", "libbz2-1.0", "liblzma5"], directory / "root")
    pause = "#include <unistd.h>\nint main(void) { for (;;) pause(); }"
    run("gcc", "-Os", "-static", "-xc", "-", "-o", directory / "root/pause", stdin=pause)


def build_images(context, name):
    """The image `name` by the Containerfile in `context`, and one for the pods' sandboxes, as OCI archives."""
    root = cached("python-root", (SUITE, PYTHON), _python_root) / "root"
    with tempfile.TemporaryDirectory(prefix="lab-buildah-") as scratch:
        buildah = ["buildah", f"--root={scratch}/root", f"--runroot={scratch}/run", "--storage-driver=vfs"]
        base = run(*buildah, "from", "scratch").strip()
        run(*buildah, "copy", base, root, "/")
        run(*buildah, "config", "--env=PATH=/usr/local/bin:/usr/bin", '--entrypoint=["/pause"]', base)
        run(*buildah, "commit", base, "localhost/base:1")
        run(*buildah, "build", "--isolation=chroot", "--build-arg=BASE=localhost/base:1", f"--tag={name}", context)
        for image in ("localhost/base:1", name):
            run(*buildah, "push", image, f"oci-archive:{scratch}/image.tar:{image}")
            yield Path(scratch, "image.tar").read_bytes()
