// Stands in for libudev, which Debian's archive of hwloc needs and Debian has only as a shared library. hwloc uses it
// for devices, of which spdag asks for none.
extern "C" {
void* udev_device_get_property_value() { return nullptr; }
void* udev_device_new_from_subsystem_sysname() { return nullptr; }
void* udev_device_unref() { return nullptr; }
void* udev_new() { return nullptr; }
void* udev_unref() { return nullptr; }
}
