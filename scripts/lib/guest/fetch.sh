# shellcheck shell=bash disable=SC2034 # the paths are for scripts/guest
# Fetches the guest's kernel and sysroot from Debian's arm64 archive, without touching the host's
# package state. A part appears in the cache whole or not at all.

sysroot_packages=(busybox-static linux-perf libc6-dev libcmocka-dev libjansson-dev libpfm4-dev
	libiberty-dev liblzma-dev libdeflate-dev
	libdw-dev libelf-dev libzstd-dev zlib1g-dev libtraceevent-dev libncurses-dev libcapstone-dev)
disk_modules=(virtio virtio_ring virtio_mmio virtio_blk)

flavour=${PMU_VM_KERNEL:-stable}
cache=$(realpath -m "${PMU_VM_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/tally/guest}")
kernel=$cache/kernel-$flavour
# Named after its contents, so that checkouts with different lists share the cache.
sysroot=$cache/sysroot-$(cksum <<<"${sysroot_packages[*]}" | cut -d' ' -f1)

# private_apt FOLDER [SUFFIX]: an arm64-only apt with its own state and the host's mirror.
private_apt() {
	local state=$1 codename mirror suite
	codename=$(debian_codename)
	# shellcheck disable=SC2016 # apt expands it
	mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' \
		"Release: $codename" 'Component: main' | sed -n 1p)
	[ -n "$mirror" ] || die "apt's sources name no mirror of Debian $codename"
	mkdir -p "$state"/{lists/partial,archives/partial,empty}
	: >"$state/status"
	for suite in "$codename" ${2:+"$codename$2"}; do
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
	done >"$state/sources.list"
	cat >"$state/apt.conf" <<-END
		Dir::State "$state"; Dir::State::status "$state/status"; Dir::Cache "$state";
		Dir::Etc::SourceList "$state/sources.list"; Dir::Etc::SourceParts "$state/empty";
		APT::Architecture "arm64"; APT::Architectures { "arm64"; };
		APT::Install-Recommends "false"; Acquire::Retries "3";
	END
	export APT_CONFIG=$state/apt.conf
	# The host's hooks would clean the host's package cache.
	printf '#clear APT::Update::%s;\n' Post-Invoke Post-Invoke-Success >"$state/no-hooks.conf"
	quietly apt-get -q -c "$state/no-hooks.conf" update
}

# Each make_PART works in an empty folder, and leaves its result in ./made.
make_sysroot() {
	local file
	private_apt "$PWD/apt"
	quietly apt-get -q -y -d install "${sysroot_packages[@]}"
	for file in apt/archives/*.deb; do dpkg-deb -x "$file" made; done
	# Absolute links (libz.so -> /lib/...) would lead the linker to the host.
	find made -type l -lname '/*' | while read -r file; do
		ln -sfnr "made$(readlink "$file")" "$file"
	done
}

# Keeps only the image, and the modules for the disk that carries results back.
make_kernel() {
	local meta=linux-image-cloud-arm64 suffix='' module file
	if [ "$flavour" = backports ]; then
		suffix=-backports
		meta+=/$(debian_codename)$suffix
	fi
	private_apt "$PWD/apt" "$suffix"
	quietly apt-get -q download "$(apt-cache depends "$meta" | awk '$1 == "Depends:" { print $2 }')"
	dpkg-deb -x ./*.deb package
	mkdir made/modules
	for module in "${disk_modules[@]}"; do
		file=$(find package -name "$module.ko*")
		[ -z "$file" ] || xz -dcf "$file" >"made/modules/$module.ko"
	done
	cp package/boot/vmlinuz-* made/Image
}

# fetch PART FOLDER
fetch() {
	[ ! -d "$2" ] || return 0
	mkdir -p "$cache" || die "cannot make $cache; set PMU_VM_DIR to a folder of yours"
	(
		flock 9
		[ ! -d "$2" ] || exit 0
		say "fetching the guest's $1 into $2"
		trap '(($? == 0)) || die "cannot fetch the $1"' EXIT
		rm -rf "$cache/partial"
		mkdir -p "$cache/partial/made"
		cd "$cache/partial" || exit
		"make_$1"
		mv made "$2"
		rm -rf "$cache/partial"
	) 9>"$cache/lock"
}
