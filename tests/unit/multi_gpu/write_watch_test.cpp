#include "multi_gpu/watching/write_watch.hpp"

#include <elf.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <random>
#include <thread>

#include "multi_gpu/watching/linux_abi.hpp"
#include "multi_gpu/watching/unseen_writers.hpp"
#include "multi_gpu/watching/write_protection.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/folder.hpp"
#include "tests/support/kinds_of_write.hpp"

namespace updraft::test {
namespace {

using Ranges = std::vector<ByteRange>;
using enum WatchObstacle;

const Index page = getpagesize();

void need_watching() {
  const auto obstacle = obstacle_to_watching();
  if (obstacle == old_kernel || obstacle == forbidden || obstacle == no_proc)
    skip(text_of(*obstacle).cause.data());
  REQUIRE(!obstacle);
}

void fill(ByteRange range, int value) {
  std::memset(pointer_to(range.begin), value, range.bytes());
}

/// Filled pages, on a system that can watch them.
struct Pages : Arena {
  explicit Pages(Index count) : Arena(count * page) {
    need_watching();
    fill(pages(), 1);
  }
  ByteRange operator()(Index first, Index count = 1) const {
    return {pages().begin + first * page, pages().begin + (first + count) * page};
  }
};

WriteWatch armed(ByteRange bytes) {
  WriteWatch watch(bytes);
  REQUIRE(!watch.arm());
  return watch;
}

Ranges unproved(const WriteWatch& watch) { return WriteCheck(watch).unproved(); }

/// The main program turns huge pages off.
struct HugePagesAllowed {
  HugePagesAllowed() { prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0); }
  ~HugePagesAllowed() { prctl(PR_SET_THP_DISABLE, was_disabled, 0, 0, 0); }
  int was_disabled = prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0);
};

/// Some kernels count io_uring's pinned pages only if the thread's right to lock memory is limited.
class Unprivileged {
 public:
  Unprivileged() {
    syscall(SYS_capget, &header_, rights_.data());
    auto fewer = rights_;
    fewer[0].effective &= ~CAP_TO_MASK(CAP_IPC_LOCK);
    syscall(SYS_capset, &header_, fewer.data());
  }
  ~Unprivileged() { syscall(SYS_capset, &header_, rights_.data()); }

 private:
  __user_cap_header_struct header_{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> rights_{};
};

bool ends_well(long child) {
  int status = 1;
  return waitpid(static_cast<pid_t>(child), &status, 0) == child && status == 0;
}

template <class Test>
bool holds_in_child(Test test) {
  const pid_t child = fork();
  if (child == 0) _exit(test() ? 0 : 1);
  return ends_well(child);
}

long faults_in_filling(ByteRange range) {
  const auto faults = [] {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
  };
  // A sanitizer would fault on its own memory, if it saw the stores.
  const int zeros = open("/dev/zero", O_RDONLY);
  const long before = faults();
  const long count = syscall(SYS_read, zeros, range.begin, range.bytes());
  const long after = faults();
  close(zeros);
  REQUIRE(count == range.bytes());
  return after - before;
}

/// What a user of a watch does: a copy that is brought up to date from the checks alone.
class Mirror {
 public:
  explicit Mirror(ByteRange bytes) : watch_(bytes), copy_(bytes.bytes()) {}

  /// Whether the copy is then right.
  bool update() {
    Ranges stale = unproved(watch_);
    if (watch_.is_armed() ? watch_.rearm(stale) : watch_.arm()) stale = {watch_.covered()};
    Index sent = 0;
    for (const ByteRange range : stale) sent += send(range);
    for (const ByteRange edge : watch_.edges()) send(edge);
    reused += watch_.covered().bytes() - sent;
    return std::memcmp(copy_.data(), pointer_to(watch_.bytes().begin), copy_.size()) == 0;
  }

  Index reused = 0;

 private:
  Index send(ByteRange range) {
    std::copy_n(pointer_to<char>(range.begin), range.bytes(),
                copy_.data() + (range.begin - watch_.bytes().begin));
    return range.bytes();
  }

  WriteWatch watch_;
  std::vector<char> copy_;
};

bool filter_system_call(int number, std::uint32_t action) {
  std::array<sock_filter, 4> program{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                      {BPF_JMP | BPF_JEQ, 0, 1, static_cast<unsigned>(number)},
                                      {BPF_RET, 0, 0, action},
                                      {BPF_RET, 0, 0, SECCOMP_RET_ALLOW}}};
  const sock_fprog filter{program.size(), program.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

std::vector<int> descriptors_named(const std::string& part) {
  std::vector<int> found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    if (read_symlink(entry).string().find(part) != std::string::npos)
      found.push_back(std::stoi(entry.path().filename()));
  }
  return found;
}

/// Closes the descriptor.
void check_while_open(long descriptor, std::optional<WatchObstacle> expected) {
  if (descriptor < 0) skip("This system cannot open such a descriptor.");
  CHECK(obstacle_to_watching() == expected);
  close(static_cast<int>(descriptor));
}

TEST_CASE("A copy that follows the checks is right after any mixture of writes") {
  const int seed = GENERATE(1, 2, 3, 4);
  const HugePagesAllowed huge_pages;
  const Arena arena(6 * mebibyte);
  const ByteRange all = arena.pages();
  need_watching();
  if (seed % 2 == 0) madvise(pointer_to(all.begin), all.bytes(), MADV_HUGEPAGE);
  fill({all.begin, all.end - mebibyte}, 1);

  std::mt19937 random(seed);
  const auto below = [&](Index limit) { return static_cast<Index>(random() % limit); };
  const Address middle = all.begin + 3 * mebibyte + below(page);
  std::array mirrors{Mirror({all.begin + below(page), middle}),
                     Mirror({middle, all.end - below(page)})};
  // Most writes fall near the ends and the middle, where they meet each other and the edges.
  const std::array<Address, 3> busy{all.begin, middle - 4 * page, all.end - 12 * page};
  std::string history;
  const int steps = 120;
  for (int step = 0; step < steps; ++step) {
    const std::vector data(1 + below(3 * page), static_cast<std::byte>(2 + step));
    const Address target = below(4) == 0 ? all.begin + below(all.bytes() - 3 * page)
                                         : busy[below(3)] + below(9 * page);
    if (below(12) == 0) {
      const KindOfHiddenWriter& kind = kinds_of_hidden_writer()[below(4)];
      const Address first = target / page * page;
      history += ", " + std::string(kind.name);
      if (const HiddenWriter write = kind.attach({first, std::min(first + 4 * page, all.end)})) {
        for (Mirror& mirror : mirrors) mirror.update();
        write(target, data);
        CAPTURE(seed, history);
        for (Mirror& mirror : mirrors) REQUIRE(mirror.update());
      }
      continue;
    }
    const auto kinds = below(4) == 0 ? kinds_of_disturbance() : kinds_of_write();
    const KindOfWrite& kind = kinds[below(std::ssize(kinds))];
    kind.apply(target, data);
    history += ", " + std::string(kind.name);
    CAPTURE(seed, history);
    for (Mirror& mirror : mirrors) {
      if (below(2) == 0) REQUIRE(mirror.update());
    }
  }
  for (const Mirror& mirror : mirrors) CHECK(mirror.reused > steps / 8 * mebibyte);
}

TEST_CASE("Each kind of write leaves its page unproved until it is armed again") {
  const std::vector data(100, std::byte{7});
  for (const KindOfWrite& kind : kinds_of_write()) {
    CAPTURE(kind.name);
    const Pages pages(8);
    WriteWatch watch = armed(pages(0, 8));
    REQUIRE(unproved(watch).empty());
    if (!kind.apply(pages(3).begin + 8, data)) continue;
    const Ranges stale = unproved(watch);
    CHECK(stale == Ranges{pages(3)});
    CHECK(unproved(watch) == stale);
    REQUIRE(!watch.rearm(stale));
    CHECK(*pointer_to<char>(pages(3).begin + 8) != 1);
    CHECK(unproved(watch).empty());
  }
}

TEST_CASE("A write is still seen after each disturbance of its page") {
  const std::vector data(100, std::byte{7});
  for (const KindOfWrite& kind : kinds_of_disturbance()) {
    CAPTURE(kind.name);
    const Pages pages(8);
    const WriteWatch watch = armed(pages(0, 8));
    fill(pages(3), 2);
    kind.apply(pages(3).begin, data);
    kind.apply(pages(4).begin, data);
    fill(pages(4), 2);
    CHECK(unproved(watch) == Ranges{pages(3, 2)});
  }
}

TEST_CASE("A watch covers the whole pages inside its bytes, and moves with its owner") {
  const Pages pages(4);
  WriteWatch first = armed({pages(0).begin + 16, pages(3).begin + 8});
  CHECK(first.covered() == pages(1, 2));
  CHECK(first.edges()[0] == ByteRange{pages(0).begin + 16, pages(0).end});
  CHECK(first.edges()[1] == ByteRange{pages(3).begin, pages(3).begin + 8});
  WriteWatch second = std::move(first);
  first = WriteWatch();
  CHECK(unproved(second).empty());
  second.disarm();
  CHECK(unproved(second) == Ranges{pages(1, 2)});
  CHECK(second.rearm(unproved(second)) == lapsed);

  WriteWatch small({pages(0).begin + 1, pages(1).end - 1});
  CHECK(small.arm() == no_whole_page);
  CHECK(small.edges()[0].bytes() + small.edges()[1].bytes() == small.bytes().bytes());
}

TEST_CASE("Arming some pages again keeps the record of the others") {
  const Pages pages(8);
  WriteWatch watch = armed(pages(1, 6));
  const WriteWatch neighbour = armed(pages(7));
  fill(pages(0, 8), 2);
  REQUIRE(!watch.rearm(Ranges{{pages(2).begin + 1, pages(2).begin + 2}, pages(5, 3)}));
  CHECK(unproved(watch) == Ranges{pages(1), pages(3, 2)});
  CHECK(unproved(neighbour) == Ranges{pages(7)});
  REQUIRE(!watch.arm());
  CHECK(unproved(watch).empty());
}

TEST_CASE("Threads share a check, and find scattered writes exactly") {
  need_watching();
  const Index count = 20'000;
  const Arena arena(count * page);
  const Address start = arena.pages().begin;
  const WriteWatch watch = armed(arena.pages());
  Ranges written;
  for (Index index = 0; index < count; ++index) {
    const Address address = start + index * page;
    if (*pointer_to<volatile char>(address) == 0 && index < 10'000 && index % 37 == 0) {
      *pointer_to<char>(address) = 1;
      written.push_back({address, address + page});
    }
  }
  WriteCheck check(watch);
  std::atomic<Index> scanned = 0;
  std::array<std::thread, 3> threads;
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      while (check.try_scan()) ++scanned;
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(check.slices() >= 3);
  CHECK(scanned == check.slices());
  CHECK(check.unproved() == written);
}

TEST_CASE("Holes and dropped pages are unproved, even once their page tables are gone") {
  const Index table = page / 8;
  const Pages pages(3 * table);
  WriteWatch watch = armed(pages(0, 3 * table));
  madvise(pointer_to(pages(table).begin), table * page, MADV_DONTNEED);
  munmap(pointer_to(pages(5).begin), page);
  CHECK(unproved(watch) == Ranges{pages(5), pages(table, table)});
  CHECK(watch.rearm(unproved(watch)) == unmapped);
  CHECK(!watch.is_armed());
}

TEST_CASE("A page is proved only while it is present") {
  const Pages pages(4);
  madvise(pointer_to(pages(1).begin), page, MADV_DONTNEED);
  madvise(pointer_to(pages(3).begin), page, MADV_FREE);
  WriteWatch watch = armed(pages(0, 4));
  CHECK(unproved(watch).empty());  // Arming brings absent pages in.
  madvise(pointer_to(pages(1).begin), page, MADV_DONTNEED);
  CHECK(unproved(watch) == Ranges{pages(1)});
  CHECK(!watch.rearm(unproved(watch)));
  CHECK(*pointer_to<volatile char>(pages(1).begin) == 0);
  CHECK(unproved(watch).empty());

  // A page that was freed lazily before arming can vanish at any time.
  madvise(pointer_to(pages(3).begin), page, advise_page_out);
  if (*pointer_to<char>(pages(3).begin) == 0) CHECK(unproved(watch) == Ranges{pages(3)});
}

TEST_CASE("Memory with a hidden writer is not armed") {
  const std::array expected{shared, shared, file_backed, pinned};
  const Unprivileged unprivileged;
  const int index = GENERATE(0, 1, 2, 3);
  const KindOfHiddenWriter& kind = kinds_of_hidden_writer()[index];
  CAPTURE(kind.name);
  const Pages pages(4);
  WriteWatch earlier = armed(pages(0, 4));
  if (const HiddenWriter write = kind.attach(pages(2))) {
    write(pages(2).begin, std::vector(1, std::byte{9}));
    CHECK(*pointer_to<char>(pages(2).begin) == 9);
    CHECK(unproved(earlier) == Ranges{pages(2)});
    CHECK(earlier.rearm(unproved(earlier)) == expected[index]);
    CHECK(WriteWatch(pages(0, 4)).arm() == expected[index]);
  }
  CHECK(!earlier.arm());
}

TEST_CASE("Locked memory stops watching") {
  const Pages pages(1);
  if (syscall(SYS_mlock, pages(0).begin, page) != 0) skip("No memory may be locked.");
  CHECK(obstacle_to_watching() == pinned);
}

TEST_CASE("Rings stop watching, with a descriptor or only a mapping") {
  need_watching();
  io_uring_params layout{};
  const long ring = syscall(SYS_io_uring_setup, 1, &layout);
  check_while_open(dup(static_cast<int>(ring)), open_device);
  void* queues = mmap(nullptr, 1, PROT_READ, MAP_SHARED, static_cast<int>(ring), 0);
  close(static_cast<int>(ring));
  CHECK(obstacle_to_watching() == open_device);
  munmap(queues, 1);

  unsigned long context = 0;
  if (syscall(SYS_io_setup, 1, &context) != 0) skip("The kernel has no asynchronous I/O.");
  CHECK(obstacle_to_watching() == direct_io);
  syscall(SYS_io_destroy, context);
  CHECK(!obstacle_to_watching());
}

TEST_CASE("A file that is read directly stops watching") {
  need_watching();
  const Folder folder;
  const std::string path = folder.write("data", "text");
  check_while_open(open(path.c_str(), O_RDONLY | O_DIRECT), direct_io);
  check_while_open(open(path.c_str(), O_WRONLY | O_DIRECT), std::nullopt);
}

TEST_CASE("An unknown device stops watching") {
  need_watching();
  CHECK(find_unseen_writer({{{}, true, true, "/dev/infiniband/uverbs0"}}, -1) == open_device);
  CHECK(!find_unseen_writer({{{}, true, true, "/dev/nvidia-uvm"}}, -1));
  const Folder folder;
  const std::string path = folder / "device";
  mknod(path.c_str(), S_IFCHR | 0600, makedev(1, 3));  // Another /dev/null.
  check_while_open(open(path.c_str(), O_RDONLY), open_device);
}

TEST_CASE("A socket of an unknown family stops watching") {
  need_watching();
  check_while_open(socket(AF_PACKET, SOCK_DGRAM, 0), open_device);
}

TEST_CASE("What programs usually have open does not stop watching") {
  need_watching();
  std::array<int, 2> ends{};
  REQUIRE(pipe2(ends.data(), O_DIRECT) == 0);
  for (const int descriptor :
       {ends[0], ends[1], eventfd(0, 0), epoll_create1(0), memfd_create("", 0),
        socket(AF_UNIX, SOCK_STREAM, 0), socket(AF_INET, SOCK_STREAM, 0), posix_openpt(O_RDWR),
        open("/dev/null", O_RDWR), open("/dev/urandom", O_RDONLY),
        open("/dev/shm", O_TMPFILE | O_RDWR, 0600)}) {
    if (descriptor >= 0) check_while_open(descriptor, std::nullopt);
  }
  for (const char* path : {"/dev/nvidia0", "/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/pts/3",
                           "/dev/nvidia-caps/nvidia-cap1", "/dev/zero (deleted)", "/dev/shm/a"})
    CHECK(is_harmless_device(path));
  for (const char* path : {"/dev/nvidia-fs0", "/dev/xpmem", "/dev/knem", "/dev/kfd", "/dev/kvm",
                           "/dev/vfio/vfio", "/dev/dri/renderD128", "/tmp/null"})
    CHECK(!is_harmless_device(path));
}

TEST_CASE("Kernels of the program's own stop watching, but those of CUDA's libraries do not") {
  need_watching();
  struct {
    Elf64_Ehdr header{};
    Elf64_Shdr section{};
    std::array<char, 16> names{".nv_fatbin"};
  } object;
  std::memcpy(object.header.e_ident, ELFMAG, SELFMAG);
  object.header.e_shoff = sizeof object.header;
  object.section.sh_offset = sizeof object.header + sizeof object.section;
  object.section.sh_size = object.names.size();
  const std::string kernels(reinterpret_cast<const char*>(&object), sizeof object);

  const Folder folder;
  const auto stops_watching = [&](const std::string& name, const std::string& contents) {
    const int file = open(folder.write(name, contents).c_str(), O_RDONLY);
    void* code = mmap(nullptr, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
    close(file);
    const auto obstacle = obstacle_to_watching();
    munmap(code, 1);
    return obstacle == own_gpu_code;
  };
  CHECK(stops_watching("libsolver.so", kernels));
  CHECK(stops_watching("libomptarget.so", "text"));
  CHECK(stops_watching("libcudart.so.13", "text"));
  CHECK(stops_watching("site-packages/warp/warp.so", kernels));
  CHECK(!stops_watching("site-packages/torch/libtorch_cuda.so", kernels));
  CHECK(!stops_watching("site-packages/torch/libcudart.so.13", "text"));
  CHECK(!stops_watching("libother.so", kernels.substr(0, 100)));
  CHECK(!stops_watching("libcublas.so.13", kernels));
  CHECK(!stops_watching("libupdraft_cuda.so", kernels));
}

TEST_CASE("Two watches never share a page") {
  const Pages pages(8);
  const WriteWatch first = armed(pages(0, 4));
  fill(pages(3), 2);
  CHECK(overlaps_armed_watch(pages(3, 2)));
  CHECK(WriteWatch(pages(3, 2)).arm() == WatchObstacle::overlap);
  CHECK(!overlaps_armed_watch({pages(3).begin + 1, pages(7).end}));
  armed({pages(3).begin + 1, pages(7).end}).disarm();
  CHECK(unproved(first) == Ranges{pages(3)});
}

TEST_CASE("Protected pages that are moved onto a watch prove nothing there") {
  const Pages here(4);
  const Pages there(4);
  fill(there(0, 4), 2);
  WriteWatch watch = armed(here(0, 2));
  const WriteWatch other = armed(there(0, 4));
  void* const start = pointer_to(here(0).begin);
  REQUIRE(mremap(pointer_to(there(0).begin), 4 * page, 4 * page, MREMAP_MAYMOVE | MREMAP_FIXED,
                 start) == start);
  map_afresh(there(0, 4));
  CHECK(unproved(watch) == Ranges{here(0, 2)});
  const WriteWatch neighbour = armed(here(2, 2));

  // Older kernels leave them protected by themselves.
  linux_abi::Protection protection{{here(0).begin, static_cast<std::uint64_t>(2 * page)}, 1};
  REQUIRE(ioctl(descriptors_named("userfaultfd").at(0), linux_abi::uffdio_writeprotect,
                &protection) == 0);
  CHECK(unproved(watch) == Ranges{here(0, 2)});
  REQUIRE(!watch.rearm(Ranges{here(0)}));
  CHECK(unproved(watch) == Ranges{here(1)});
}

TEST_CASE("The program's own userfaultfd proves nothing, and is left alone") {
  const Pages pages(4);
  WriteWatch watch = armed(pages(0, 4));
  map_afresh(pages(0, 4));
  fill(pages(0, 4), 2);
  WriteProtection programs;
  REQUIRE(!programs.open());
  CHECK(obstacle_to_watching() == own_userfaultfd);
  REQUIRE(!programs.register_pages(pages(0, 4)));
  REQUIRE(programs.set_protected(pages(0, 4), true));
  CHECK(unproved(watch) == Ranges{pages(0, 4)});
  CHECK(watch.rearm(unproved(watch)) == own_userfaultfd);
  CHECK(faults_in_filling(pages(0, 4)) >= 4);
  programs.close();
}

TEST_CASE("In a child, a parent's watch proves nothing and changes nothing") {
  const bool runs_handlers = GENERATE(true, false);
  const Pages pages(4);
  WriteWatch watch = armed(pages(0, 4));
  fill(pages(1), 2);
  const long child = runs_handlers ? fork() : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
  if (child == 0) {
    fill(pages(2), 3);
    bool is_right = unproved(watch) == Ranges{pages(0, 4)};
    is_right &= watch.rearm(Ranges{pages(1)}) == lapsed;
    is_right &= !watch.arm() && unproved(watch).empty();
    watch.disarm();
    syscall(SYS_exit_group, is_right ? 0 : 1);
  }
  CHECK(ends_well(child));
  CHECK(unproved(watch) == Ranges{pages(1)});
}

TEST_CASE("The program may close the descriptors and use their numbers") {
  const std::string name = GENERATE("userfaultfd", "pagemap");
  const Pages pages(4);
  WriteWatch watch = armed(pages(0, 4));
  const int number = descriptors_named(name).at(0);
  const int programs = open("/dev/null", O_RDONLY);
  dup2(programs, number);
  close(programs);
  CHECK(unproved(watch) == Ranges{pages(0, 4)});
  REQUIRE(!watch.arm());
  CHECK(unproved(watch).empty());
  watch.disarm();
  CHECK(close(number) == 0);
  CHECK(descriptors_named("userfaultfd").empty());
}

TEST_CASE("A closed standard stream keeps its number free") {
  const Pages pages(1);
  CHECK(holds_in_child([&] {
    close(STDIN_FILENO);
    WriteWatch watch(pages(0));
    return !watch.arm() && open("/dev/null", O_RDONLY) == STDIN_FILENO;
  }));
}

TEST_CASE("A watch outlives the thread that armed it") {
  const Pages pages(2);
  WriteWatch watch(pages(0, 2));
  std::thread([&] { static_cast<void>(watch.arm()); }).join();
  fill(pages(1), 2);
  CHECK(unproved(watch) == Ranges{pages(1)});
}

TEST_CASE("The program can still resize a mapping of which a part is watched") {
  const Pages pages(16);
  const Arena destination(32 * page);
  WriteWatch watch = armed(pages(4, 4));
  if (GENERATE(false, true)) {
    // It grows in place while watched.
    munmap(pointer_to(pages(12).begin), 4 * page);
    watch.disarm();
    REQUIRE(!watch.arm());
    REQUIRE(mremap(pointer_to(pages(0).begin), 12 * page, 16 * page, 0) ==
            pointer_to(pages(0).begin));
    watch.disarm();
  }
  void* const target = pointer_to(destination.pages().begin);
  CHECK(mremap(pointer_to(pages(0).begin), 16 * page, 32 * page, MREMAP_MAYMOVE | MREMAP_FIXED,
               target) == target);
  CHECK(unproved(watch) == Ranges{pages(4, 4)});
}

TEST_CASE("After disarming, writes take no faults and the mapping is free") {
  const Pages pages(128);
  WriteWatch first = armed(pages(0, 64));
  WriteWatch second = armed(pages(64, 64));
  CHECK(faults_in_filling(pages(0, 32)) >= 32);
  first.disarm();
  CHECK(faults_in_filling(pages(0, 64)) < 8);
  CHECK(unproved(second).empty());

  // As a child would, this keeps the userfaultfd alive.
  const int held = dup(descriptors_named("userfaultfd").at(0));
  second.disarm();
  CHECK(faults_in_filling(pages(64, 64)) < 8);
  WriteProtection programs;
  REQUIRE(!programs.open());
  CHECK(!programs.register_pages(pages(0, 128)));
  programs.close();
  close(held);
}

TEST_CASE("A seccomp filter neither kills nor signals the program") {
  const Pages pages(1);
  const std::uint32_t action =
      GENERATE(as<std::uint32_t>(), SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_KILL_THREAD,
               SECCOMP_RET_TRAP, SECCOMP_RET_ERRNO | EPERM);
  const int call = GENERATE(SYS_userfaultfd, SYS_ioctl);
  CAPTURE(action, call);
  CHECK(holds_in_child([&] {
    for (const int signal : {SIGCHLD, SIGSYS}) std::signal(signal, [](int) { _exit(1); });
    // One that allows watching is no obstacle, until another is added.
    if (!filter_system_call(SYS_acct, action) || WriteWatch(pages(0)).arm()) return false;
    return filter_system_call(call, action) && WriteWatch(pages(0)).arm() == forbidden &&
           waitpid(-1, nullptr, __WALL | WNOHANG) < 0;
  }));
}

}  // namespace
}  // namespace updraft::test
