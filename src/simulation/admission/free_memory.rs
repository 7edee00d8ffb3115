//! How much memory this process may still take: the least that the machine, its control groups and its own limits leave.

use std::path::Path;

use crate::units::Bytes;

/// What runs may take: most of what is left.
pub(crate) fn free_memory() -> Bytes {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let machine = Some(system.available_memory()).filter(|&bytes| bytes > 0);
    // Where these files are missing, there is no such limit to read.
    let read = |path: &Path| std::fs::read_to_string(path).unwrap_or_default();
    let least = machine.into_iter().chain(left_by_own_limits(read)).min();
    Bytes(least.map_or(u64::MAX / 2, |bytes| bytes / 10 * 9))
}

/// What each limit on this process leaves it: `ulimit -v`, `ulimit -d`, and those of its control groups.
/// sysinfo reads only the root group, and so misses the limit of a systemd unit or a batch job.
fn left_by_own_limits(read: impl Fn(&Path) -> String) -> Vec<u64> {
    let [limits, status, groups] = ["limits", "status", "cgroup"].map(|name| read(&Path::new("/proc/self").join(name)));
    let left = |limit: u64, used: &str| limit.saturating_sub(number_after(&status, used).unwrap_or(0) * 1024);
    let mut lefts = Vec::new();
    for (limit, used) in [("Max address space", "VmSize:"), ("Max data size", "VmData:")] {
        lefts.extend(number_after(&limits, limit).map(|limit| left(limit, used)));
    }
    for line in groups.lines() {
        let (root, file, used, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", "anon ", group),
            [_, "memory", group] => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss ", group),
            _ => continue,
        };
        for group in Path::new(group.trim_start_matches('/')).ancestors() {
            let number = |file, label| number_after(&read(&Path::new(root).join(group).join(file)), label);
            lefts.extend(number(file, "").map(|limit| limit.saturating_sub(number("memory.stat", used).unwrap_or(0))));
        }
    }
    lefts
}

/// `None` for `unlimited` and `max` too.
fn number_after(text: &str, label: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_limit_counts_less_what_is_in_use() {
        let read = |path: &Path| {
            match path.to_str().unwrap() {
                "/proc/self/limits" => {
                    "Max data size  unlimited  unlimited  bytes\nMax address space  9024  9999  bytes"
                }
                "/proc/self/status" => "VmSize:  1 kB",
                "/proc/self/cgroup" => "4:memory:/old\n3:cpu:/other\n0::/job/step",
                "/sys/fs/cgroup/memory/old/memory.limit_in_bytes" => "7048\n",
                "/sys/fs/cgroup/job/step/memory.max" => "max\n",
                "/sys/fs/cgroup/job/memory.max" => "5048\n",
                "/sys/fs/cgroup/memory/old/memory.stat" => "rss 1\ntotal_rss 2048\n",
                "/sys/fs/cgroup/job/memory.stat" => "anon_thp 0\nanon 2048\n",
                _ => "",
            }
            .to_owned()
        };
        assert_eq!(left_by_own_limits(read), [8000, 5000, 3000]);
    }
}
