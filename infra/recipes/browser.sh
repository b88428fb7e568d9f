# shellcheck shell=bash disable=SC2154 # $base and $top come from the caller.
# The `browser` image: `base` with an X server, Chromium, and the helper that the desktop API talks to.

# pack_with_screen ROOT OUT FILES: adds the files in node-agent/desktop/FILES, and packs an image whose desktop the node starts.
pack_with_screen() {
  local root=$1 out=$2
  tar --create -C "$top/node-agent/desktop/$3" --owner=0 --group=0 --mode=go=rX . | tar --extract --no-overwrite-dir -C "$root"
  pack_image "$root" "$out"
  node -e '
    const image = JSON.parse(fs.readFileSync(process.argv[1]));
    console.log(JSON.stringify({ ...image, env: { ...image.env, DISPLAY: ":1", GTK_IM_MODULE: "gtk-im-context-none" }, desktop: true }));' "$base/image.json" >"$out/image.json"
}

make_browser() {
  local out=$1 root=$2/root helper=/usr/lib/kilnbox-desktop/helper
  extend_image "$base" "$2" "tigervnc-standalone-server tigervnc-scraping-server openbox x11-xserver-utils xclip xdg-utils \
    chromium libnss3-tools ffmpeg python3-xlib python3-pil \
    fonts-dejavu-core fonts-liberation fonts-noto-core fonts-noto-cjk fonts-noto-color-emoji" true
  install -D -m 644 -t "$root$helper" "$top"/node-agent/desktop/helper/*.py
  chroot "$root" python3 -m compileall -q "$helper"
  pack_with_screen "$root" "$out" browser
}
