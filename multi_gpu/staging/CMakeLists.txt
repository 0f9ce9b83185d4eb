target_sources(updraft_multi_gpu PRIVATE
  backoff.cpp copy_thread_pool.cpp core_partition.cpp fresh_pages.cpp host_copy.cpp
  host_memory.cpp pinned_buffer.cpp)
