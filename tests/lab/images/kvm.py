"""Images of an emulated KVM host."""

from tests.lab.image import image
from tests.lab.images import hypervisor
from tests.lab.images.kernels import newest_kernel
from tests.lab.images.variant import add_packages, variant


@variant("hypervisor", "kvm", depends_on=[hypervisor])
def kvm_host(directory, root):
    add_packages(root, "qemu-system-x86")
    hypervisor.make_hypervisor(directory, root, image())


@variant("hypervisor", "kvm", depends_on=[hypervisor, newest_kernel])
def kvm_host_with_newest_guest(directory, root):
    add_packages(root, "qemu-system-x86")
    hypervisor.make_hypervisor(directory, root, newest_kernel())
