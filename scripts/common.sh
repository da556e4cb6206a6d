# shellcheck shell=bash
# Set-up shared by the scripts: packages and the build.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$(realpath -m "${BUILD_DIR:-$root/build}")

build_packages=(g++ make cmake pkg-config libhwy-dev liblz4-dev libzstd-dev libzfp-dev nlohmann-json3-dev
  libcli11-dev libtomlplusplus-dev iproute2 hostname)
# Any MPI will do.
command -v mpicc >/dev/null || build_packages+=(libopenmpi-dev openmpi-bin)

# Installs those of the named Debian packages that are missing. Where it cannot, it lists them and carries on,
# since they may have come from somewhere else.
install_packages() {
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  if command -v apt-get >/dev/null && { ((EUID == 0)) || command -v sudo >/dev/null; }; then
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2 || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null && return 0
  fi
  echo "These Debian packages, or your system's equivalents, are needed: ${missing[*]}" >&2
}

# install_from_conda NAME PACKAGE...: makes $build/conda/NAME, unless it is there.
install_from_conda() {
  [[ -d $build/conda/$1/bin ]] && return 0
  command -v micromamba >/dev/null || { echo "micromamba is needed, to install ${*:2} from conda-forge." >&2 && return 1; }
  quietly micromamba create --yes --prefix "$build/conda/$1" --override-channels --channel conda-forge "${@:2}"
}

# Shows a command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) && return 0
  echo "$output" >&2
  return 1
}

# configure [CMAKE_OPTION]...
configure() { quietly cmake -S "$root" -B "$build" "$@"; }

# compile [TARGET]...
compile() {
  echo "Building in $build" >&2
  quietly cmake --build "$build" --parallel "$(nproc)" --target "${@:-all}"
}

# Builds what one MPI's runs need, leaving an existing build's options as they are. Sets $mpi if it is empty, and
# $LAUNCHER.
# prepare_program NAME
prepare_program() {
  install_packages "${build_packages[@]}"
  if [[ -e $build/CMakeCache.txt ]]; then configure; else configure -DBUILD_TESTING=OFF; fi
  mpi=${mpi:-$(awk 'NR == 1 { print $1 }' "$build/mpis.txt")}
  LAUNCHER=$(awk -v mpi="$mpi" '$1 == mpi { print $2 }' "$build/mpis.txt")
  export LAUNCHER
  compile compmpi compmpi_command "backend-$mpi" "$1-$mpi"
}

# Prints the comment at the top of the script, and fails.
usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "$0" >&2
  exit 2
}

# read_options 'NAME|...' ARGUMENT...: sets $NAME for each --NAME VALUE, and $operands to what follows them.
read_options() {
  local names=$1
  shift
  while [[ ${1:-} =~ ^--($names)$ && $# -ge 2 ]]; do
    declare -g "${1#--}=$2"
    shift 2
  done
  [[ $# != 0 && $1 != -* ]] || usage
  # shellcheck disable=SC2034 # for the caller
  operands=("$@")
}

# on_two_ranks RATE PROGRAM [ARG]...: on two emulated hosts, or on one if the rate is "node". It is ended after
# $limit seconds, if that is set.
on_two_ranks() {
  local placement=(--rate "$1")
  [[ $1 != node ]] || placement=(--rate none --hosts 1 --ranks-per-host 2)
  timeout --foreground --signal KILL "${limit:-0}" "$root/scripts/cluster" --mpi "$mpi" "${placement[@]}" "${@:2}" </dev/null
}

# Open MPI refuses root, and more ranks than cores.
allow_any_local_job() {
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 \
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
}

# field NAME: the value on standard input's line "NAME: value".
field() { sed -n "s/^$1: //p"; }
