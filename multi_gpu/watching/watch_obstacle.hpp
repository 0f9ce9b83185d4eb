#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace updraft {

/// Why writes to memory cannot be watched.
enum class WatchObstacle : std::uint8_t {
  // Of the system.
  old_kernel,
  forbidden,
  no_proc,
  // Of the process, for now.
  pinned,
  open_device,
  direct_io,
  own_userfaultfd,
  own_gpu_code,
  resources,
  // Of one range.
  shared,
  file_backed,
  unmapped,
  no_whole_page,
  overlap,
  lapsed,
};

struct WatchObstacleText {
  std::string_view name;  ///< Stored in reports, so it never changes.
  std::string_view cause;
  std::string_view remedy;
};

constexpr std::array<WatchObstacleText, static_cast<int>(WatchObstacle::lapsed) + 1>
    watch_obstacle_texts{{
        {"old_kernel", "This kernel cannot record writes to memory.",
         "Use Linux 6.7 or later (6.10 on Arm), built with userfaultfd."},
        {"forbidden", "A security policy, such as Docker's default one, forbids userfaultfd.",
         "Allow the system call userfaultfd in the container's or the service's seccomp profile."},
        {"no_proc", "The process cannot read its own files in /proc.",
         "Mount /proc, and run the program without changing its user."},
        {"pinned", "The process has pinned or locked memory, which a device could write unseen.",
         "Run without RDMA, io_uring's registered buffers and mlock."},
        {"open_device", "The process uses a device or a ring that could write to memory unseen.",
         "Run without RDMA, XPMEM, KNEM, io_uring and other makers' GPUs."},
        {"direct_io", "The process uses direct or asynchronous I/O, which writes to memory unseen.",
         "Close files that were opened with O_DIRECT before computing."},
        {"own_userfaultfd", "The program uses userfaultfd itself.",
         "Turn off the program's own use of it."},
        {"own_gpu_code", "The program has GPU code of its own, which watching could break.",
         "Keep the matrix in managed or device memory."},
        {"resources", "The process has run out of descriptors, mappings or memory.",
         "Raise the limit on open files, or vm.max_map_count."},
        {"shared", "The array is in shared memory, which others can write unseen.",
         "Copy it into ordinary memory."},
        {"file_backed", "The array is mapped from a file, a device or hugetlbfs.",
         "Copy it into ordinary memory."},
        {"unmapped", "Part of the array's span is not mapped.", "Keep it in one allocation."},
        {"no_whole_page", "The array does not fill a page.", "Nothing is needed for one so small."},
        {"overlap", "Part of the array is already watched as another.",
         "Pass the whole array before its parts."},
        {"lapsed", "The watch ended when the process forked or closed Updraft's descriptors.",
         "Leave open the descriptors that the program did not open."},
    }};
static_assert(!watch_obstacle_texts.back().name.empty());

constexpr const WatchObstacleText& text_of(WatchObstacle obstacle) {
  return watch_obstacle_texts[static_cast<int>(obstacle)];
}

}  // namespace updraft
