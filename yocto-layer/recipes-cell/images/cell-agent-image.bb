SUMMARY = "Example image for a cell's gateway"
DESCRIPTION = "A read-only root with cell-agent. The store and all changes to /etc live on a data partition."
LICENSE = "MIT"

inherit core-image features_check

REQUIRED_DISTRO_FEATURES = "systemd"

IMAGE_FEATURES += "overlayfs-etc read-only-rootfs ssh-server-dropbear"
IMAGE_INSTALL = "cell-agent e2fsprogs-e2fsck packagegroup-core-boot ${CORE_IMAGE_EXTRA_INSTALL}"
IMAGE_LINGUAS = ""

# The wic image is for a new box. The ext4 image is the root alone, for an upgrade that keeps the store.
IMAGE_FSTYPES += "ext4 wic"
IMAGE_BOOT_FILES ?= "${KERNEL_IMAGETYPE}"
WKS_FILE = "cell-agent-image.wks"

OVERLAYFS_ETC_CREATE_MOUNT_DIRS = "0"
OVERLAYFS_ETC_DEVICE ?= "LABEL=data"
OVERLAYFS_ETC_FSTYPE = "ext4"
OVERLAYFS_ETC_MOUNT_OPTIONS = "noatime,errors=remount-ro"
OVERLAYFS_ETC_MOUNT_POINT = "/data"

# On a read-only root /var/lib is in RAM, so the store is mounted over it, afterwards. The unit requires this mount:
# without the data partition the box still boots, but the agent does not start.
STORE_MOUNT_OPTIONS = "bind,nofail,x-systemd.after=var-volatile-lib.service"

mount_store_from_data_partition() {
    install -d ${IMAGE_ROOTFS}/data
    echo "/data/cell-agent ${localstatedir}/lib/cell-agent none ${STORE_MOUNT_OPTIONS} 0 0" >> ${IMAGE_ROOTFS}${sysconfdir}/fstab
}
ROOTFS_POSTPROCESS_COMMAND += "mount_store_from_data_partition"
