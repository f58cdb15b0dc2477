#!/bin/sh
# Prints this machine's GPU set-up for `trtdebug diagnose`. It changes nothing and needs no root.
say() { kind=$1; shift; printf 'trtdebug-fact %s %s\n' "$kind" "$(printf %s "$*" | tr '\n\r' '  ')"; }
each() { while IFS= read -r line; do say "$@" "$line"; done; }
file() { [ -r "$2" ] && say system "$1" "$(tr -d '\000' <"$2" | head -n 1)"; }
soon() { if command -v timeout >/dev/null; then timeout -s KILL 20 "$@"; else "$@"; fi; }
libraries() {
    grep -E '/lib(cuda|cudart|cublas|cudnn|nccl|nvJitLink|nvinfer|tensorrt_rtx)\.so\.[0-9]+(\.[0-9])?$' |
        while IFS= read -r path; do [ -e "$path" ] && say library "$1" "${path##*/}" "$(readlink -f "$path")"; done
}
collect() {
    PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin:/usr/src/tensorrt/bin:/usr/lib/wsl/lib:/sbin:/usr/sbin
    say begin 1
    say system os "$(sed -n 's/^PRETTY_NAME="*\([^"]*\).*/\1/p' /etc/os-release || uname -s) $(uname -m)"
    say system kernel "$(uname -r)"
    [ -e /.dockerenv ] && say system container Docker
    [ -e /run/.containerenv ] && say system container Podman
    [ -n "$KUBERNETES_SERVICE_HOST" ] && say system container Kubernetes
    [ -e /sys/module/nouveau ] && say system nouveau loaded
    say system memory "$(grep -E '^Mem(Total|Available)' /proc/meminfo)"
    file module /proc/driver/nvidia/version
    file model /proc/device-tree/model
    file tegra /etc/nv_tegra_release
    for device in /sys/bus/pci/devices/*; do
        read -r vendor <"$device/vendor" && read -r class <"$device/class" && echo "$vendor $class"
    done | sort -u | awk 'NR == 1 || /^0x10de/' | each system pci
    env | grep -E '^(@VARIABLES@)=' | each system variable
    say system files /dev/nvidia*
    df -Pk /dev/shm | awk 'NR == 2 { print $2 }' | each system shm
    soon nvpmodel -q | grep 'Power Mode' | each system power
    soon nvcc --version | grep release | each system nvcc
    for tool in @TOOLS@; do
        say tool "$tool" "$(command -v "$tool")"
    done
    fields=name,driver_version,memory.total,memory.free,temperature.gpu,clocks_throttle_reasons.active
    soon nvidia-smi --format=csv,noheader,nounits \
        --query-gpu=$fields,ecc.mode.current,ecc.errors.uncorrected.volatile.total | each gpu
    printf '%s\n' "$LD_LIBRARY_PATH" | tr : '\n' | while IFS= read -r folder; do
        [ -n "$folder" ] && printf '%s\n' "$folder"/lib*.so.*
    done | libraries LD_LIBRARY_PATH
    ldconfig -p | sed -n 's/.*(libc6,.*) => //p' | libraries ldconfig
    soon python3 -c 'import sys; print("\n".join([sys.version.split()[0]] + sys.path))' | {
        read -r version && say python "$version"
        while IFS= read -r folder; do [ -n "$folder" ] && ls "$folder"; done
    } | grep -iE '^(trtdebug-fact|(nvidia|tensorrt|cuda|cupy|pycuda|torch|tensorflow|jax|onnx|triton|polygraphy|numba).*-info$)' |
        sed '/^trtdebug-fact/!s/^/trtdebug-fact package /'
    soon python3 -I - <<'PYTHON'
@LAUNCH@
PYTHON
    say end 1
}
collect </dev/null 2>/dev/null
