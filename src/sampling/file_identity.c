#include "sampling/file_identity.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_SEGMENTS = 64, MAX_NOTE_BYTES = 2048 };

void build_id_to_text(const unsigned char *bytes, size_t length, char text[BUILD_ID_TEXT_SIZE]) {
  static const char digits[] = "0123456789abcdef";
  for (size_t i = 0; i < length; i++) {
    *text++ = digits[bytes[i] >> 4];
    *text++ = digits[bytes[i] & 0xf];
  }
  *text = '\0';
}

static void search_notes(int fd, const ElfW(Phdr) * segment, char *text) {
  unsigned char bytes[MAX_NOTE_BYTES];
  ssize_t got =
      pread(fd, bytes, segment->p_filesz < sizeof bytes ? segment->p_filesz : sizeof bytes,
            (off_t)segment->p_offset);
  uint64_t length = got < 0 ? 0 : (uint64_t)got, padding = segment->p_align == 8 ? 7 : 3;
  ElfW(Nhdr) note;
  for (uint64_t at = 0; at + sizeof note <= length;) {
    memcpy(&note, bytes + at, sizeof note);
    uint64_t name = at + sizeof note, value = (name + note.n_namesz + padding) & ~padding;
    if (value + note.n_descsz > length) return;
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" &&
        memcmp(bytes + name, "GNU", sizeof "GNU") == 0 && note.n_descsz <= MAX_BUILD_ID_BYTES)
      build_id_to_text(bytes + value, note.n_descsz, text);
    at = (value + note.n_descsz + padding) & ~padding;
  }
}

static void read_build_id(int fd, char *text) {
  ElfW(Ehdr) header;
  ElfW(Phdr) segments[MAX_SEGMENTS];
  if (pread(fd, &header, sizeof header, 0) != sizeof header ||
      memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof *segments)
    return;
  ssize_t got = pread(fd, segments, sizeof segments, (off_t)header.e_phoff);
  for (ssize_t i = 0; i < header.e_phnum && i < got / (ssize_t)sizeof *segments && !*text; i++)
    if (segments[i].p_type == PT_NOTE) search_notes(fd, &segments[i], text);
}

/* The path is another process's to change, so it is opened only once it has shown what it is. */
static bool identify_at(const char *path, uint64_t inode, struct tare_mapping *mapping,
                        char *text) {
  struct stat file;
  int handle = open(path, O_PATH | O_CLOEXEC);
  if (handle < 0) return false;
  if (fstat(handle, &file) < 0 || !S_ISREG(file.st_mode) || file.st_ino != inode) {
    close(handle);
    return false;
  }
  mapping->file_size = (uint64_t)file.st_size;
  mapping->file_mtime_ns =
      (uint64_t)file.st_mtim.tv_sec * 1000000000 + (uint64_t)file.st_mtim.tv_nsec;
  char own[48];
  snprintf(own, sizeof own, "/proc/thread-self/fd/%d", handle);
  int fd = open(own, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  close(handle);
  if (fd < 0) return true;
  read_build_id(fd, text);
  close(fd);
  return true;
}

static bool identify_through(int thread, uint64_t inode, struct tare_mapping *mapping, char *text) {
  char path[PATH_MAX + 32];
  snprintf(path, sizeof path, "/proc/%d/root%s", thread, mapping->path);
  if (identify_at(path, inode, mapping, text)) return true;
  /* A file that was replaced on disk is still there. Only root may open any but the program. */
  snprintf(path, sizeof path, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, thread, mapping->start,
           mapping->start + mapping->length);
  if (identify_at(path, inode, mapping, text)) return true;
  snprintf(path, sizeof path, "/proc/%d/exe", thread);
  return identify_at(path, inode, mapping, text);
}

/* The path is tried here last: in another mount namespace, another file may have its inode number.
 */
void identify_mapping(struct tare_mapping *mapping, uint64_t inode, char text[BUILD_ID_TEXT_SIZE]) {
  const struct tare_record *record = &mapping->record;
  text[0] = '\0';
  mapping->build_id = text;
  if (!inode || mapping->path[0] != '/' || identify_through(record->tid, inode, mapping, text))
    return;
  if (record->tid != record->pid && identify_through(record->pid, inode, mapping, text)) return;
  identify_at(mapping->path, inode, mapping, text);
}
