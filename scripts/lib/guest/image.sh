# shellcheck shell=bash disable=SC2154 # the paths come from common.sh and fetch.sh
# Puts together the guest's root file system.

library_folders=("$sysroot/lib/aarch64-linux-gnu" "$sysroot/usr/lib/aarch64-linux-gnu")

# Loaded at run time, so no program lists them as needed.
loaded_libraries=(libgcc_s.so.1 libjansson.so.4 libpfm.so.4)

# add_libraries IMAGE NAME...: copies shared libraries, and those that they need.
add_libraries() {
	local image=$1 name folder needed
	for name in "${@:2}"; do
		for folder in "${library_folders[@]}"; do
			[[ -e $folder/$name && ! -e $image/lib/$name ]] || continue
			cp -L "$folder/$name" "$image/lib/"
			mapfile -t needed < <(needed_by "$folder/$name")
			add_libraries "$image" "${needed[@]}"
		done
	done
}

# lay_out_image IMAGE BUILD CMD...: the system, the project's programs, and the tests that the
# command names. All the tests would take the emulated kernel seconds to unpack.
lay_out_image() {
	local image=$1 build=$2 file programs=()
	mkdir -p "$image"/{bin,usr/bin,lib,etc,proc,sys,dev,job,out,tmp}
	chmod 1777 "$image"/{job,out,tmp}
	cp "$sysroot/bin/busybox" "$image/bin/"
	cp -r "$kernel/modules" "$root/scripts/lib/guest/init" "$image/"
	printf '%s\n' root:x:0:0::/job:/bin/sh nobody:x:65534:65534::/tmp:/bin/sh >"$image/etc/passwd"
	printf '%s\n' root:x:0: nogroup:x:65534: >"$image/etc/group"
	cp -P "$build"/lib*.so* "$image/lib/"
	mv "$image/lib/libtally-collector.so" "$image/usr/bin/"
	while read -rd '' file; do
		local name=${file##*/}
		[[ -e $root/tests/${name%%-*}/test_${name#*-}.c && ${*:3} != *"$name"* ]] || programs+=("$file")
	done < <(find "$build" "$build/tests" -maxdepth 1 -type f -perm -u+x ! -name 'lib*.so*' -print0)
	cp -t "$image/usr/bin" "${programs[@]}"
}

# pack_image IMAGE CMD...: adds the libraries and the command, and writes the archive to stdout.
pack_image() {
	local image=$1 word programs needed
	mapfile -d '' programs < <(find "$image"/{job,usr/bin} -type f \
		\( -perm -u+x -o -name '*.so*' \) -print0)
	mapfile -t needed < <(needed_by "${programs[@]}")
	add_libraries "$image" ld-linux-aarch64.so.1 "${loaded_libraries[@]}" "${needed[@]}"
	for word in "${@:2}"; do printf "'%s' " "${word//\'/\'\\\'\'}"; done >"$image/command"
	chmod -R a+rX "$image"/{bin,usr,lib,etc} # for ordinary users, whatever the host's umask
	chmod a+rx "$image"
	(cd "$image" && find . -print0 | cpio -0 -o -H newc -R 0:0 --quiet)
}
