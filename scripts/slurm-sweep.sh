#!/bin/sh
# Submits a sweep as a Slurm job array with a task for each shard, and a merge that waits for them all.
#
# usage: slurm-sweep.sh SHARDS DIR WORKLOAD --vary KEY=VALUES... [other options of `ttlsim sweep`]
#
# The results go to DIR/merged, and the merge job's id is printed. The same command again resumes.
# The working directory, DIR and the binary ($TTLSIM, or ttlsim on the PATH) must be visible from every node.
# Slurm's own variables, such as SBATCH_PARTITION and SBATCH_TIMELIMIT, apply to both jobs.
# CPUS is the number of cores for each shard (default 1).
set -eu

# sbatch runs a copy of this file, with one of these two words first.
case "${1-}" in
--as-shard)
    ttlsim=$2 shards=$3 dir=$4
    shift 4
    exec "$ttlsim" sweep "$@" --shard "$SLURM_ARRAY_TASK_ID/$shards" --out "$dir/$SLURM_ARRAY_TASK_ID-of-$shards"
    ;;
--as-merge)
    ttlsim=$2 shards=$3 dir=$4
    exec "$ttlsim" merge "$dir"/*-of-"$shards" --out "$dir/merged"
    ;;
'' | 0* | *[!0-9]*) set -- ;;
esac

if [ $# -lt 4 ]; then
    echo "usage: $0 SHARDS DIR WORKLOAD --vary KEY=VALUES... [other options of ttlsim sweep]" >&2
    exit 2
fi
if ! ttlsim=$(command -v "${TTLSIM:-ttlsim}"); then
    echo "cannot find ${TTLSIM:-ttlsim}: put ttlsim on the PATH, or set TTLSIM to the binary" >&2
    exit 2
fi
shards=$1 dir=$2
shift 2
mkdir -p -- "$dir/logs"
# Slurm reads % in a log's path as a pattern.
logs=$(printf '%s\n' "$dir/logs" | sed 's/%/%%/g')

array=$(sbatch --parsable --job-name=ttlsim-sweep --array="1-$shards" --cpus-per-task="${CPUS:-1}" \
    --output="$logs/shard-%a.log" "$0" --as-shard "$ttlsim" "$shards" "$dir" --threads "${CPUS:-1}" "$@")
# If a shard fails, the merge is cancelled rather than left pending for ever.
sbatch --parsable --job-name=ttlsim-merge --dependency="afterok:${array%%;*}" --kill-on-invalid-dep=yes \
    --output="$logs/merge.log" "$0" --as-merge "$ttlsim" "$shards" "$dir"
