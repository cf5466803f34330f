#!/bin/sh
# Mounts what a node has.
mkdir -p /proc /sys /dev /etc /tmp /var/log/containers
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t tmpfs tmpfs /tmp
ip link set lo up
cd /sys/fs || exit
if [ "${CGROUP:-}" = v1 ]; then
  mount -t tmpfs tmpfs cgroup
  for controllers in cpu,cpuacct memory pids; do
    mkdir "cgroup/$controllers"
    mount -t cgroup -o "$controllers" cgroup "cgroup/$controllers"
  done
  # As systemd does. Before Linux 5.11 a limit otherwise leaves out the cgroups below.
  echo 1 >cgroup/memory/memory.use_hierarchy
  ln -s cpu,cpuacct cgroup/cpu
  ln -s cpu,cpuacct cgroup/cpuacct
else
  mount -t cgroup2 cgroup2 cgroup
fi
# The agent does without huge pages, which would count megabytes for each of its threads.
echo never >/sys/kernel/mm/transparent_hugepage/enabled
# Printing every task at each OOM kill takes an emulator a long time.
echo 0 >/proc/sys/vm/oom_dump_tasks
