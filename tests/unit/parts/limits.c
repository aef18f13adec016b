/* What the process may use. Control groups are read from mock trees of /proc and /sys. */
#include "runtime/base/limits.h"
#include "tests/unit/parts/leaks.h"
#include "tests/unit/parts/processors.h"
#include "tests/unit/suite.h"

#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

#define UNIFIED "30 1 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define DISK "21 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"

static void write_file(const char *root, const char *name, const char *text) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
                        UNUSED struct FTW *walk) {
    return remove(path);
}

/* `files` is each name and its text, and ends with NULL. */
static void expect_limits(size_t memory, size_t processors, const char *groups, const char *mounts,
                          const char *const *files) {
    char root[] = "/tmp/gclab-cgroup-XXXXXX";
    assert_non_null(mkdtemp(root));
    write_file(root, "proc/self/cgroup", groups);
    if (mounts) write_file(root, "proc/self/mountinfo", mounts);
    for (; *files; files += 2) write_file(root, files[0], files[1]);
    gc_cgroup_limits limits = gc_read_cgroup_limits(root);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    assert_int_equal(limits.memory, memory);
    assert_int_equal(limits.processors, processors);
}

#define EXPECT_LIMITS(memory, processors, groups, mounts, ...)                                     \
    expect_limits(memory, processors, groups, mounts, (const char *[]){__VA_ARGS__, NULL})

TEST(a_system_without_cgroups_has_no_limits) {
    assert_int_equal(gc_read_cgroup_limits("/dev/null").memory, SIZE_MAX);
    EXPECT_LIMITS(SIZE_MAX, SIZE_MAX, "\n0:\nnonsense", "1 2 - cgroup2\n - \n - cgroup x", NULL);
    EXPECT_LIMITS(SIZE_MAX, SIZE_MAX, "0::/\n", NULL, NULL);
    EXPECT_LIMITS(SIZE_MAX, SIZE_MAX, "0::/\n", UNIFIED, "sys/fs/cgroup/cpu.max", "100 0\n");
}

// clang-format off
TEST(the_tightest_ancestor_counts_in_version_2) {
    EXPECT_LIMITS(300 * GC_MIB, 2, "0::/jobs/42/step\n", DISK UNIFIED,
                  "sys/fs/cgroup/jobs/42/step/memory.max", "max\n",
                  "sys/fs/cgroup/jobs/42/step/cpu.max", "max 100000\n",
                  "sys/fs/cgroup/jobs/42/memory.max", "1073741824\n",
                  "sys/fs/cgroup/jobs/42/cpu.max", "75000 50000\n",
                  "sys/fs/cgroup/jobs/memory.max", "314572800\n",
                  "sys/fs/cgroup/jobs/cpu.max", "800000 100000\n",
                  "sys/fs/cgroup/jobs/43/memory.max", "4096\n");
}

TEST(a_container_sees_its_own_group_as_the_root) {
    EXPECT_LIMITS(GC_MIB, 1, "0::/\n", UNIFIED,
                  "sys/fs/cgroup/memory.max", "2097152\n",
                  "sys/fs/cgroup/memory.high", "1048576\n",
                  "sys/fs/cgroup/cpu.max", "10000 100000\n");
}

TEST(each_controller_has_its_own_hierarchy_in_version_1) {
    EXPECT_LIMITS(64 * GC_MIB, 3, "5:cpuset:/other\n4:memory:/a/b\n3:cpuacct,cpu:/c/d\n0::/\n",
                  "31 30 0:27 / /cg/set rw - cgroup cgroup rw,cpuset\n"
                  "32 30 0:28 / /cg/my\\040memory rw - cgroup cgroup rw,memory\n"
                  "33 30 0:29 / /cg/cpu rw master:9 - cgroup cgroup rw,cpu,cpuacct\n" UNIFIED,
                  "cg/my memory/a/b/memory.limit_in_bytes", "9223372036854771712\n",
                  "cg/my memory/a/memory.limit_in_bytes", "67108864\n",
                  "cg/cpu/c/d/cpu.cfs_quota_us", "-1\n",
                  "cg/cpu/c/d/cpu.cfs_period_us", "100000\n",
                  "cg/cpu/c/cpu.cfs_quota_us", "250000\n",
                  "cg/cpu/c/cpu.cfs_period_us", "100000\n",
                  "cg/set/c/cpu.cfs_quota_us", "1\n",
                  "cg/set/c/cpu.cfs_period_us", "1\n");
}

TEST(a_group_that_is_mounted_alone_still_knows_its_ancestors_limit) {
    EXPECT_LIMITS(GC_MIB, SIZE_MAX, "4:memory:/docker/abc\n",
                  "31 30 0:28 /docker/ab /wrong ro - cgroup cgroup rw,memory\n"
                  "32 30 0:28 /docker/abc /cg ro - cgroup cgroup rw,memory\n",
                  "wrong/memory.limit_in_bytes", "4096\n",
                  "cg/memory.limit_in_bytes", "67108864\n",
                  "cg/memory.stat", "cache 12\nhierarchical_memory_limit 1048576\n");
}
// clang-format on

static void read_own_limits(UNUSED void *unused) { gc_read_cgroup_limits(""); }

TEST(reading_limits_leaves_no_file_open) { expect_no_leak(read_own_limits, NULL, 0); }

/* ---- The process ---- */

static void count_one_processor(UNUSED const void *unused) {
    stay_on_this_processor();
    assert_int_equal(gc_usable_processors(), 1);
}

TEST(only_the_processors_of_the_affinity_mask_are_usable) {
    expect_of_child(count_one_processor, NULL, NULL);
}

static void map_under_a_limit(const void *resource) {
    const size_t limit = (size_t)1 << 46, mapped = 64 * GC_MIB;
    if (setrlimit(*(const int *)resource, &(struct rlimit){limit, limit}) != 0) return;
    size_t before = gc_usable_addresses();
    assert_in_range(before, 1, limit - 1);
    gc_reserve(mapped, 0);
    assert_in_range(before - gc_usable_addresses(), mapped / 2, 2 * mapped);
}

TEST(usable_addresses_are_what_either_limit_leaves) {
    expect_of_child(map_under_a_limit, &(int){RLIMIT_AS}, NULL);
    expect_of_child(map_under_a_limit, &(int){RLIMIT_DATA}, NULL);
}
