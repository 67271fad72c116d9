/* The part of QEMU's plugin interface that the models use. plugins.py gives its VERSION. */
#ifndef CONVKIT_QEMU_H
#define CONVKIT_QEMU_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int qemu_plugin_version = VERSION;

enum { NO_REGISTERS = 0, READS_AND_WRITES = 3 };
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, void*));
void qemu_plugin_register_vcpu_tb_exec_cb(void*, void (*)(unsigned, void*), int, void*);
void qemu_plugin_register_vcpu_mem_cb(void*, void (*)(unsigned, uint32_t, uint64_t, void*), int,
                                      int, void*);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t, void (*)(uint64_t, unsigned, int64_t, uint64_t,
                                                             uint64_t));
void qemu_plugin_register_atexit_cb(uint64_t, void (*)(uint64_t, void*), void*);
size_t qemu_plugin_tb_n_insns(const void*);
uint64_t qemu_plugin_tb_vaddr(const void*);
void* qemu_plugin_tb_get_insn(const void*, size_t);
size_t qemu_plugin_insn_size(const void*);
void* qemu_plugin_insn_haddr(const void*);
unsigned qemu_plugin_mem_size_shift(uint32_t);
#if VERSION < 3
const void* qemu_plugin_insn_data(const void*);
#else
size_t qemu_plugin_insn_data(const void*, void*, size_t);
#endif

/* An instruction's bytes, of which there are at most four. */
static uint32_t word_of(const void* instruction) {
  uint32_t word = 0;
#if VERSION < 3
  memcpy(&word, qemu_plugin_insn_data(instruction), qemu_plugin_insn_size(instruction));
#else
  qemu_plugin_insn_data(instruction, &word, sizeof word);
#endif
  return word;
}

static void* allocate(size_t bytes) {
  void* memory = calloc(1, bytes);
  if (!memory) abort();
  return memory;
}

#endif
