/* QEMU plugin: counts how often each block follows each other one in a marked call, and the cycles
 * that unaligned data cost there. The two blocks that hold the marks are not counted.
 *
 * Output lines:
 *   B id address instruction...       a block; its code is in little-endian hexadecimal
 *   S from to times unaligned-cycles  a step; the call's first is from block 0
 *   E                                 the call has ended */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "../qemu.h"

typedef struct step Step;
typedef struct {
  unsigned id;
  Step* exits;
} Block;
struct step {
  Block *from, *to;
  uint64_t times, unaligned_cycles;
  Step *next_exit, *next_taken;
};

static const uint32_t begin_mark = 0x80f1f3af, end_mark = 0x80f2f3af; /* dbg #1 and dbg #2 */
static FILE* out;
static Block caller;
static Step entry = {.to = &caller};
static Step* current; /* Null outside a marked call */
static Step* taken;   /* The steps of this call */

static void on_begin(unsigned cpu, void* block) { current = &entry; }

static void on_block(unsigned cpu, void* block) {
  if (!current) return;
  Block* from = current->to;
  Step* step = from->exits;
  while (step && step->to != block) step = step->next_exit;
  if (!step) {
    step = allocate(sizeof *step);
    *step = (Step){.from = from, .to = block, .next_exit = from->exits};
    from->exits = step;
  }
  if (step->times++ == 0) {
    step->next_taken = taken;
    taken = step;
  }
  current = step;
}

/* The bus takes a word at an odd address in three parts, and any other unaligned access in two. */
static void on_access(unsigned cpu, uint32_t access, uint64_t address, void* data) {
  if (!current || address % 4 == 0) return;
  const unsigned bytes = 1U << qemu_plugin_mem_size_shift(access);
  if (address % bytes) current->unaligned_cycles += bytes > 2 && address % 2 ? 2 : 1;
}

static void on_end(unsigned cpu, void* block) {
  for (; taken; taken = taken->next_taken) {
    fprintf(out, "S %u %u %lu %lu\n", taken->from->id, taken->to->id, taken->times,
            taken->unaligned_cycles);
    taken->times = taken->unaligned_cycles = 0;
  }
  fputs("E\n", out);
  fflush(out);
  current = NULL;
}

/* Only single loads and stores of halfwords and words, and TBH, can be unaligned. Watching the
 * rest, and the narrow forms that are relative to SP or PC, would only take time. */
static int may_be_unaligned(uint32_t code) {
  const unsigned first = code & 0xffff;
  const int is_narrow_access =
      first >> 12 == 5 || first >> 11 == 12 || first >> 11 == 13 || first >> 12 == 8;
  const int is_wide_access = first >> 9 == 0x7c && (first & 0x60) != 0;
  const int is_table_branch = first >> 4 == 0xe8d;
  return is_narrow_access || is_wide_access || is_table_branch;
}

static int is_wide(uint32_t code) { return (code & 0xffff) >= 0xe800; }

/* Near a page's end, QEMU's own size includes the halfword that it has looked ahead to. */
static uint32_t code_of(const void* instruction) {
  const uint32_t word = word_of(instruction);
  return is_wide(word) ? word : word & 0xffff;
}

static void on_translate(uint64_t plugin, void* tb) {
  static unsigned blocks;
  Block* block = allocate(sizeof *block);
  block->id = ++blocks;
  void (*on_execute)(unsigned, void*) = on_block;
  fprintf(out, "B %u %lu", block->id, qemu_plugin_tb_vaddr(tb));
  for (size_t i = 0; i < qemu_plugin_tb_n_insns(tb); i++) {
    void* instruction = qemu_plugin_tb_get_insn(tb, i);
    const uint32_t code = code_of(instruction);
    fprintf(out, " %0*x", is_wide(code) ? 8 : 4, code);
    if (code == begin_mark) on_execute = on_begin;
    if (code == end_mark) on_execute = on_end;
    if (may_be_unaligned(code)) {
      qemu_plugin_register_vcpu_mem_cb(instruction, on_access, NO_REGISTERS, READS_AND_WRITES,
                                       NULL);
    }
  }
  fputc('\n', out);
  qemu_plugin_register_vcpu_tb_exec_cb(tb, on_execute, NO_REGISTERS, block);
}

/* The one argument is out=FILE. */
int qemu_plugin_install(uint64_t plugin, const void* info, int argc, char** argv) {
  out = argc == 1 ? fopen(argv[0] + strlen("out="), "w") : NULL;
  if (!out) return -1;
  qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translate);
  return 0;
}
