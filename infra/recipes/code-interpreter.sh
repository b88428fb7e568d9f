# shellcheck shell=bash disable=SC2154 # $base comes from the caller.
# The `code-interpreter` image: `base` with the usual data libraries, and a Python kernel that is started ahead.

make_code_interpreter() {
  local out=$1 root=$2/root libraries=(numpy pandas matplotlib scipy sklearn seaborn plotly openpyxl xlrd requests bs4 lxml yaml)
  # Matplotlib takes a character from the second font if the first lacks it. That one has Chinese, Japanese and Korean.
  extend_image "$base" "$2" "${libraries[*]/#/python3-} fonts-wqy-microhei" \
    "echo 'font.family: DejaVu Sans, WenQuanYi Micro Hei' >>/etc/matplotlibrc; python3 -c 'import matplotlib.pyplot'"
  # For Parquet. Debian doesn't have it.
  install_wheels "$root" pyarrow
  pack_image "$root" "$out"
  node -e '
    const image = JSON.parse(fs.readFileSync(process.argv[1]));
    const kernel = "[__import__(name) for name in (\"numpy\", \"pandas\", \"matplotlib.pyplot\")] and None";
    console.log(JSON.stringify({ ...image, kernel }));' "$base/image.json" >"$out/image.json"
}
