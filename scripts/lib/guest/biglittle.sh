# shellcheck shell=bash
# Makes a big.LITTLE machine of the device tree that QEMU describes.

# split_pmu DTB NCPUS: turn the single pmu node into two.
# QEMU wires every CPU's PMU to PPI 7. Linux ignores interrupt-affinity for
# per-CPU interrupts, so the split has to be made with GICv3 PPI partitions,
# which are named by a fourth cell in every interrupt specifier.
split_pmu() {
	local dtb=$1 n=$2 node gic cells half cpu members part
	local models=(a53 a72) capacity=(512 1024)
	gic=/$(fdtget -l "$dtb" / | grep '^intc@')
	fdtput -r "$dtb" /pmu "/$(fdtget -l "$dtb" / | grep '^pcie@')"
	fdtput "$dtb" "$gic" '#interrupt-cells' 4
	for node in $(fdtget -l "$dtb" /); do
		cells=$(fdtget -t x "$dtb" "/$node" interrupts 2>/dev/null) || continue
		# shellcheck disable=SC2046,SC2086 # one argument per cell
		fdtput -t x "$dtb" "/$node" interrupts $(printf '%s %s %s 0 ' $cells)
	done
	for half in 0 1; do
		members=()
		for ((cpu = half * n / 2; cpu < (half + 1) * n / 2; cpu++)); do
			members+=("$(fdtget "$dtb" "/cpus/cpu@$cpu" phandle)")
			fdtput "$dtb" "/cpus/cpu@$cpu" capacity-dmips-mhz "${capacity[half]}"
		done
		part=$gic/ppi-partitions/interrupt-partition-$half
		node=/pmu-${models[half]}
		fdtput -p "$dtb" "$part" affinity "${members[@]}"
		fdtput "$dtb" "$part" phandle $((0x9000 + half))
		fdtput -p -t s "$dtb" "$node" compatible "arm,cortex-${models[half]}-pmu"
		fdtput "$dtb" "$node" interrupts 1 7 4 $((0x9000 + half))
	done
}
