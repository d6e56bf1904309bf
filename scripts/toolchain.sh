# shellcheck shell=bash disable=SC2154
# Sourced by ./dev. Creates the pinned toolchain on first use and puts it on PATH.

export XLA_GPU_CACHE=${XLA_GPU_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/xla_gpu}
# Named after its pins, so that checkouts of different commits can share the cache.
export XLA_GPU_TOOLCHAIN=$XLA_GPU_CACHE/toolchain-$(sha256sum "$root/environment.yml" | cut -c1-12)

create_environment() {
  local installer
  installer=$(type -P micromamba mamba conda | head -n 1) || true
  if [[ -z $installer ]]; then
    echo "error: ./dev needs micromamba, mamba or conda to create its toolchain." >&2
    echo "Install micromamba (no root needed): https://mamba.readthedocs.io" >&2
    exit 1
  fi
  echo "Creating the toolchain in $XLA_GPU_TOOLCHAIN (once; about 5 GB)" >&2
  rm -rf "$XLA_GPU_TOOLCHAIN"
  "$installer" env create --yes --prefix "$XLA_GPU_TOOLCHAIN" --file "$root/environment.yml" >&2
}

# Debian packages the Bazel rules, which serves machines that reach package mirrors only.
# Where this fails, Bazel downloads the rules itself.
unpack_debian_rules() (
  mkdir -p "$XLA_GPU_TOOLCHAIN"/debian/{lists/partial,cache} && cd "$XLA_GPU_TOOLCHAIN/debian" || exit
  apt=(apt-get -qq "-oDir::State::Lists=$PWD/lists" "-oDir::Cache=$PWD/cache")
  "${apt[@]}" update
  "${apt[@]}" download bazel-rules-cc bazel-skylib || exit
  for package in *.deb; do dpkg -x "$package" . || exit; done
  rm -rf lists cache ./*.deb
)

write_bazelrc() {
  local rules=$XLA_GPU_TOOLCHAIN/debian/usr/share/bazel
  echo "common --repo_env=CC=$XLA_GPU_TOOLCHAIN/bin/clang"
  echo "common --repo_env=XLA_GPU_TOOLCHAIN=$XLA_GPU_TOOLCHAIN"
  echo "build --action_env=PATH=$XLA_GPU_TOOLCHAIN/bin:/usr/bin:/bin"
  echo "build --disk_cache=$XLA_GPU_CACHE/bazel-disk-cache"
  if [[ -d $rules ]]; then
    echo "common --override_repository=rules_cc=$rules/rules/cc"
    echo "common --override_repository=bazel_skylib=$rules/tools/skylib"
  fi
}

if [[ ! -e $XLA_GPU_TOOLCHAIN/ready ]]; then
  mkdir -p "$XLA_GPU_CACHE"
  (
    flock 9
    [[ -e $XLA_GPU_TOOLCHAIN/ready ]] && exit
    create_environment
    unpack_debian_rules >/dev/null 2>&1 || true
    touch "$XLA_GPU_TOOLCHAIN/ready"
  ) 9>"$XLA_GPU_CACHE/lock"
fi

[[ $(write_bazelrc) == "$(cat "$root/.bazelrc.toolchain" 2>/dev/null)" ]] ||
  write_bazelrc >"$root/.bazelrc.toolchain"

export PATH=$XLA_GPU_TOOLCHAIN/bin:$PATH JAVA_HOME=$XLA_GPU_TOOLCHAIN/lib/jvm
export PYTHONNOUSERSITE=1 PYTHONPYCACHEPREFIX=$XLA_GPU_CACHE/pycache
unset PYTHONPATH PYTHONHOME CPATH CPLUS_INCLUDE_PATH C_INCLUDE_PATH LIBRARY_PATH
