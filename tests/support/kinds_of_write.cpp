#include "tests/support/kinds_of_write.hpp"

#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <memory>
#include <thread>
#include <vector>

namespace updraft::test {
namespace {

constexpr int read_write = PROT_READ | PROT_WRITE;
constexpr int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
constexpr Index huge_page = 2 * mebibyte;

// Newer than some of the headers that the tests are built with.
constexpr int advise_populate_for_writing = 23;
constexpr int advise_collapse = 25;
constexpr int advise_guard = 102;
constexpr int advise_no_guard = 103;
constexpr int remap_without_unmapping = 4;

class Descriptor {
 public:
  explicit Descriptor(long number) : number_(static_cast<int>(number)) {}
  ~Descriptor() { close(number_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  operator int() const { return number_; }

 private:
  int number_;
};

ByteRange pages_of(Address target, Bytes data) {
  const Index page = getpagesize();
  return {target / page * page,
          static_cast<Address>(round_up(static_cast<Index>(target + data.size()), page))};
}

Bytes contents_of(ByteRange range) {
  return {pointer_to<std::byte>(range.begin), static_cast<std::size_t>(range.bytes())};
}

std::vector<std::byte> copy_of(ByteRange range) {
  return {contents_of(range).begin(), contents_of(range).end()};
}

bool is_whole(ssize_t count, Bytes data) { return count == std::ssize(data); }

bool advise(ByteRange pages, int advice) {
  return madvise(pointer_to(pages.begin), pages.bytes(), advice) == 0;
}

bool protect(ByteRange pages, int access) {
  return mprotect(pointer_to(pages.begin), pages.bytes(), access) == 0;
}

/// Page by page, since they may belong to several mappings.
bool move_pages(ByteRange from, Address to, int flags = 0) {
  const Index page = getpagesize();
  for (Index offset = 0; offset < from.bytes(); offset += page) {
    if (syscall(SYS_mremap, from.begin + offset, page, page, MREMAP_MAYMOVE | MREMAP_FIXED | flags,
                to + offset) < 0)
      return false;
  }
  return true;
}

int temporary_file(Bytes data) {
  const int file =
      open(std::filesystem::temp_directory_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (is_whole(pwrite(file, data.data(), data.size(), 0), data)) return file;
  close(file);
  return -1;
}

bool store(Address target, Bytes data) {
  std::memcpy(pointer_to(target), data.data(), data.size());
  return true;
}

/// The pages as they should be after the write.
std::vector<std::byte> image_after(Address target, Bytes data) {
  const ByteRange pages = pages_of(target, data);
  std::vector<std::byte> image = copy_of(pages);
  store(address_of(image.data()) + (target - pages.begin), data);
  return image;
}

/// An io_uring that has pinned some pages.
class Ring {
 public:
  explicit Ring(ByteRange pages) : ring_(syscall(SYS_io_uring_setup, 1, &layout_)) {
    const iovec buffer{pointer_to(pages.begin), static_cast<std::size_t>(pages.bytes())};
    if (syscall(SYS_io_uring_register, +ring_, IORING_REGISTER_BUFFERS, &buffer, 1) != 0) return;
    queues_ = mmap(nullptr, mapped_bytes, read_write, MAP_SHARED, ring_, IORING_OFF_SQ_RING);
    entry_ = mmap(nullptr, mapped_bytes, read_write, MAP_SHARED, ring_, IORING_OFF_SQES);
  }
  ~Ring() {
    if (!is_ready()) return;
    // Closing alone would unpin them only later.
    syscall(SYS_io_uring_register, +ring_, IORING_UNREGISTER_BUFFERS, nullptr, 0);
    munmap(queues_, mapped_bytes);
    munmap(entry_, mapped_bytes);
  }
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;

  bool is_ready() const { return entry_ != nullptr; }

  bool write(Address target, Bytes data) {
    const Descriptor file(temporary_file(data));
    io_uring_sqe& entry = *new (entry_) io_uring_sqe{};
    entry.opcode = IORING_OP_READ_FIXED;
    entry.fd = file;
    entry.addr = target;
    entry.len = data.size();
    ++counter(layout_.sq_off.tail);
    const long count = syscall(SYS_io_uring_enter, +ring_, 1, 1, IORING_ENTER_GETEVENTS, 0, 0);
    ++counter(layout_.cq_off.head);
    return count == 1;
  }

 private:
  static constexpr std::size_t mapped_bytes = 512;

  unsigned& counter(unsigned offset) { return *pointer_to<unsigned>(address_of(queues_) + offset); }

  io_uring_params layout_{};
  Descriptor ring_;
  void* queues_ = nullptr;
  void* entry_ = nullptr;
};

bool store_from_thread(Address target, Bytes data) {
  std::thread(store, target, data).join();
  return true;
}

bool read_from_file(Address target, Bytes data) {
  const Descriptor file(temporary_file(data));
  return is_whole(pread(file, pointer_to(target), data.size(), 0), data);
}

bool read_directly(Address target, Bytes data) {
  const std::vector<std::byte> image = image_after(target, data);
  const Descriptor file(temporary_file(image));
  return fcntl(file, F_SETFL, O_DIRECT) == 0 &&
         is_whole(pread(file, pointer_to(pages_of(target, data).begin), image.size(), 0), image);
}

bool read_asynchronously(Address target, Bytes data) {
  const Descriptor file(temporary_file(data));
  aio_context_t context = 0;
  if (syscall(SYS_io_setup, 1, &context) != 0) return false;
  iocb request{};
  request.aio_lio_opcode = IOCB_CMD_PREAD;
  request.aio_fildes = file;
  request.aio_buf = target;
  request.aio_nbytes = data.size();
  iocb* requests = &request;
  io_event done{};
  if (syscall(SYS_io_submit, context, 1, &requests) == 1)
    syscall(SYS_io_getevents, context, 1, 1, &done, nullptr);
  syscall(SYS_io_destroy, context);
  return is_whole(done.res, data);
}

/// Sends the data through a pair of descriptors a page at a time, so that nothing fills up.
template <class Receive>
bool pass_through(std::array<int, 2> ends, Address target, Bytes data, Receive receive) {
  const Descriptor out(ends[0]);
  const Descriptor in(ends[1]);
  while (!data.empty()) {
    const Bytes part = data.first(std::min<std::size_t>(data.size(), 4 * kibibyte));
    if (!is_whole(write(in, part.data(), part.size()), part) ||
        !is_whole(receive(out, iovec{pointer_to(target), part.size()}), part))
      return false;
    target += part.size();
    data = data.subspan(part.size());
  }
  return true;
}

bool receive_from_socket(Address target, Bytes data) {
  std::array<int, 2> ends{};
  return socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0 &&
         pass_through(ends, target, data, [](int from, iovec to) {
           return recv(from, to.iov_base, to.iov_len, MSG_WAITALL);
         });
}

bool splice_from_pipe(Address target, Bytes data) {
  std::array<int, 2> ends{};
  return pipe(ends.data()) == 0 && pass_through(ends, target, data, [](int from, iovec to) {
           return vmsplice(from, &to, 1, 0);
         });
}

/// As a debugger does, and ptrace.
bool write_to_proc(Address target, Bytes data) {
  const Descriptor memory(open("/proc/self/mem", O_RDWR | O_CLOEXEC));
  return is_whole(pwrite(memory, data.data(), data.size(), static_cast<off_t>(target)), data);
}

bool force_while_read_only(Address target, Bytes data) {
  protect(pages_of(target, data), PROT_READ);
  const bool written = write_to_proc(target, data);
  return protect(pages_of(target, data), read_write) && written;
}

template <class Action>
bool in_child(Action action) {
  const pid_t child = fork();
  if (child == 0) _exit(action() ? 0 : 1);
  int status = 1;
  return waitpid(child, &status, 0) == child && status == 0;
}

bool write_to_process(pid_t process, Address target, Bytes data) {
  const iovec from{const_cast<std::byte*>(data.data()), data.size()};
  const iovec to{pointer_to(target), data.size()};
  return is_whole(process_vm_writev(process, &from, 1, &to, 1, 0), data);
}

/// As MPI does between the ranks of a node.
bool write_from_child(Address target, Bytes data) {
  return in_child([&] { return write_to_process(getppid(), target, data); });
}

bool store_while_child_shares(Address target, Bytes data) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return false;
  const pid_t child = fork();
  if (child == 0) {
    close(ends[1]);
    char none = 0;
    _exit(static_cast<int>(read(ends[0], &none, 1)));
  }
  store(target, data);
  for (const int end : ends) close(end);
  return waitpid(child, nullptr, 0) == child;
}

bool store_after_protecting(Address target, Bytes data) {
  const ByteRange pages = pages_of(target, data);
  return protect(pages, PROT_NONE) && protect(pages, read_write) && store(target, data);
}

bool write_through_new_pin(Address target, Bytes data) {
  Ring ring(pages_of(target, data));
  return ring.is_ready() && ring.write(target, data);
}

bool drop(Address target, Bytes data) { return advise(pages_of(target, data), MADV_DONTNEED); }

/// Reading maps the shared page of zeros, which is present and not writable.
bool drop_and_read(Address target, Bytes data) {
  return drop(target, data) && !copy_of(pages_of(target, data)).empty();
}

/// The kernel may keep lazily freed pages, which a write then saves from being dropped later.
bool free_lazily(Address target, Bytes data) {
  const ByteRange pages = pages_of(target, data);
  if (!advise(pages, MADV_FREE)) return false;
  advise(pages, advise_page_out);
  for (Address page = pages.begin; page < pages.end; page += getpagesize()) {
    unsigned char is_resident = 0;
    mincore(pointer_to(page), 1, &is_resident);
    if ((is_resident & 1) != 0) std::memset(pointer_to(page), 0, getpagesize());
  }
  return true;
}

bool guard_for_a_moment(Address target, Bytes data) {
  const ByteRange pages = pages_of(target, data);
  return advise(pages, advise_guard) && advise(pages, advise_no_guard);
}

bool map_over(Address target, Bytes data) {
  map_afresh(pages_of(target, data));
  return true;
}

bool map_over_and_fill(Address target, Bytes data) {
  const std::vector<std::byte> image = image_after(target, data);
  return map_over(target, data) && store(pages_of(target, data).begin, image);
}

bool move_others_here(Address target, Bytes data) {
  const ByteRange pages = pages_of(target, data);
  const Arena other(pages.bytes());
  store(other.pages().begin, image_after(target, data));
  return move_pages(other.pages(), pages.begin, remap_without_unmapping);
}

bool move_away(Address target, Bytes data) {
  const ByteRange pages = pages_of(target, data);
  const Arena other(pages.bytes());
  return move_pages(pages, other.pages().begin, remap_without_unmapping);
}

bool store_while_moved_away(Address target, Bytes data) {
  const ByteRange pages = pages_of(target, data);
  const Arena other(pages.bytes());
  return move_pages(pages, other.pages().begin, remap_without_unmapping) &&
         store(other.pages().begin + (target - pages.begin), data) &&
         move_pages(other.pages(), pages.begin, remap_without_unmapping);
}

template <int Advice>
bool give_advice(Address target, Bytes data) {
  return advise(pages_of(target, data), Advice);
}

template <int Advice, int Opposite>
bool advise_for_a_moment(Address target, Bytes data) {
  return give_advice<Advice>(target, data) && give_advice<Opposite>(target, data);
}

bool collapse(Address target, Bytes /*data*/) {
  const Address begin = target / huge_page * huge_page;
  return advise({begin, begin + huge_page}, advise_collapse);
}

bool clear_soft_dirty_bits(Address /*target*/, Bytes /*data*/) {
  const Descriptor control(open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC));
  return write(control, "4", 1) == 1;
}

bool lock_for_a_moment(Address target, Bytes data) {
  return syscall(SYS_mlock, target, data.size()) == 0 &&
         syscall(SYS_munlock, target, data.size()) == 0;
}

bool store_in_child(Address target, Bytes data) {
  return in_child([&] { return store(target, data); });
}

template <int Sharing>
HiddenWriter map_file(ByteRange pages, int file) {
  const std::shared_ptr<Descriptor> owner(new Descriptor(file), [pages](Descriptor* descriptor) {
    const std::vector<std::byte> contents = copy_of(pages);
    map_afresh(pages);
    store(pages.begin, contents);
    delete descriptor;
  });
  void* const start = pointer_to(pages.begin);
  if (!is_whole(pwrite(file, start, pages.bytes(), 0), contents_of(pages)) ||
      mmap(start, pages.bytes(), read_write, Sharing | MAP_FIXED, file, 0) != start)
    return {};
  return [owner, pages](Address target, Bytes data) {
    if (pwrite(*owner, data.data(), data.size(), static_cast<off_t>(target - pages.begin)) < 0)
      std::abort();
  };
}

HiddenWriter pin_in_ring(ByteRange pages) {
  const auto ring = std::make_shared<Ring>(pages);
  if (!ring->is_ready()) return {};
  return [ring](Address target, Bytes data) { ring->write(target, data); };
}

}  // namespace

Arena::Arena(Index bytes) {
  bytes = round_up(bytes, getpagesize());
  const Index span = bytes + 2 * huge_page;
  const Address start = address_of(mmap(nullptr, span, PROT_NONE, anonymous, -1, 0));
  const auto begin = static_cast<Address>(round_up(static_cast<Index>(start) + 1, huge_page));
  reserved_ = {start, start + span};
  pages_ = {begin, begin + bytes};
  map_afresh(pages_);
}

Arena::~Arena() { munmap(pointer_to(reserved_.begin), reserved_.bytes()); }

void map_afresh(ByteRange pages) {
  void* const start = pointer_to(pages.begin);
  if (mmap(start, pages.bytes(), read_write, anonymous | MAP_FIXED, -1, 0) != start) std::abort();
}

std::span<const KindOfWrite> kinds_of_write() {
  static constexpr auto kinds = std::to_array<KindOfWrite>({
      {"a store", store},
      {"another thread's store", store_from_thread},
      {"a store while a child shares the page", store_while_child_shares},
      {"a store after mprotect", store_after_protecting},
      {"read", read_from_file},
      {"read with O_DIRECT", read_directly},
      {"io_submit", read_asynchronously},
      {"recv", receive_from_socket},
      {"vmsplice", splice_from_pipe},
      {"io_uring with a buffer registered for it", write_through_new_pin},
      {"/proc/self/mem", write_to_proc},
      {"/proc/self/mem while read-only", force_while_read_only},
      {"process_vm_writev",
       [](Address target, Bytes data) { return write_to_process(getpid(), target, data); }},
      {"a child's process_vm_writev", write_from_child},
      {"MADV_DONTNEED", drop},
      {"MADV_DONTNEED and a read", drop_and_read},
      {"MADV_FREE", free_lazily},
      {"MADV_GUARD_INSTALL", guard_for_a_moment},
      {"mmap over it", map_over},
      {"mmap over it and a store", map_over_and_fill},
      {"mremap onto it", move_others_here},
      {"mremap away from it", move_away},
      {"a store while mremap has it elsewhere", store_while_moved_away},
  });
  return kinds;
}

std::span<const KindOfWrite> kinds_of_disturbance() {
  static constexpr auto kinds = std::to_array<KindOfWrite>({
      {"a child's store", store_in_child},
      {"mprotect",
       [](Address target, Bytes data) {
         const ByteRange pages = pages_of(target, data);
         return protect(pages, PROT_NONE) && protect(pages, read_write);
       }},
      {"mlock", lock_for_a_moment},
      {"clear_refs", clear_soft_dirty_bits},
      {"MADV_PAGEOUT", give_advice<advise_page_out>},
      {"MADV_POPULATE_WRITE", give_advice<advise_populate_for_writing>},
      {"MADV_HUGEPAGE", give_advice<MADV_HUGEPAGE>},
      {"MADV_COLLAPSE", collapse},
      {"MADV_MERGEABLE", advise_for_a_moment<MADV_MERGEABLE, MADV_UNMERGEABLE>},
      {"MADV_WIPEONFORK", advise_for_a_moment<MADV_WIPEONFORK, MADV_KEEPONFORK>},
  });
  return kinds;
}

std::span<const KindOfHiddenWriter> kinds_of_hidden_writer() {
  static constexpr auto kinds = std::to_array<KindOfHiddenWriter>({
      {"shared memory",
       [](ByteRange pages) { return map_file<MAP_SHARED>(pages, memfd_create("", MFD_CLOEXEC)); }},
      {"a shared file",
       [](ByteRange pages) { return map_file<MAP_SHARED>(pages, temporary_file({})); }},
      {"a private file",
       [](ByteRange pages) { return map_file<MAP_PRIVATE>(pages, temporary_file({})); }},
      {"io_uring", pin_in_ring},
  });
  return kinds;
}

}  // namespace updraft::test
