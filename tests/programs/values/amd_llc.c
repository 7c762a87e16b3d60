// amd_llc LIBRARY PASSES TARGET INPUT OUTPUT: compiles LLVM IR to an object file with the LLVM in
// LIBRARY. AMD publishes its fork's library without the programs, and without its headers.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *library;

static void *function(const char *name) {
    void *found = dlsym(library, name);
    if (!found) {
        fprintf(stderr, "%s\n", dlerror());
        exit(1);
    }
    return found;
}

#define CALL(result, name, ...) ((result (*)())function(#name))(__VA_ARGS__)

enum { LEVEL_NONE = 0,
       LEVEL_DEFAULT = 2,
       POSITION_INDEPENDENT = 2,
       OBJECT_FILE = 1 };

int main(int argc, char **argv) {
    if (argc != 6 || !(library = dlopen(argv[1], RTLD_NOW)))
        return fprintf(stderr, "%s\n", argc == 6 ? dlerror() : "wrong arguments"), 2;
    const char *triple = "amdgcn-amd-amdhsa", *passes = argv[2];
    // AMD's clang passes this option along with -g.
    const char *options[] = {argv[0], "-amdgpu-spill-cfi-saved-regs"};
    CALL(void, LLVMInitializeAMDGPUTargetInfo);
    CALL(void, LLVMInitializeAMDGPUTarget);
    CALL(void, LLVMInitializeAMDGPUTargetMC);
    CALL(void, LLVMInitializeAMDGPUAsmPrinter);
    CALL(void, LLVMInitializeAMDGPUAsmParser);
    CALL(void, LLVMParseCommandLineOptions, 2, options, "");

    void *text, *module, *target;
    char *error;
    if (CALL(int, LLVMCreateMemoryBufferWithContentsOfFile, argv[4], &text, &error) ||
        CALL(int, LLVMParseIRInContext, CALL(void *, LLVMContextCreate), text, &module, &error) ||
        CALL(int, LLVMGetTargetFromTriple, triple, &target, &error))
        return fprintf(stderr, "%s\n", error), 1;
    int level = strstr(passes, "O0") ? LEVEL_NONE : LEVEL_DEFAULT;
    void *machine = CALL(void *, LLVMCreateTargetMachine, target, triple, argv[3], "", level,
                         POSITION_INDEPENDENT, 0);
    void *settings = CALL(void *, LLVMCreatePassBuilderOptions);
    void *failure = CALL(void *, LLVMRunPasses, module, passes, machine, settings);
    if (failure)
        return fprintf(stderr, "%s\n", CALL(char *, LLVMGetErrorMessage, failure)), 1;
    if (CALL(int, LLVMTargetMachineEmitToFile, machine, module, argv[5], OBJECT_FILE, &error))
        return fprintf(stderr, "%s\n", error), 1;
    return 0;
}
