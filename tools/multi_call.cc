// Both tools in one program, which acts as the one that it was started as.
// Nearly all of either is LLVM and the assembler, so this halves the size of
// the pair.

#include <string_view>

// The tools' `main` functions, as BUILD renames them.
int HloOptMain(int argc, char** argv);
int HloRunMain(int argc, char** argv);

int main(int argc, char** argv) {
  const bool is_opt =
      argc > 0 && std::string_view(argv[0]).ends_with("hlo-opt");
  return is_opt ? HloOptMain(argc, argv) : HloRunMain(argc, argv);
}
