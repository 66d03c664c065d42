#!/usr/bin/env bash
# The tests drive a real browser, read the real WordNet and draw with real fonts. Install what is missing.
set -euo pipefail

missing=()
command -v chromium >/dev/null || missing+=(chromium)
[ -d /usr/share/wordnet ] || missing+=(wordnet-base)
[ -n "$(fc-list :lang=zh-cn 2>/dev/null)" ] || missing+=(fonts-wqy-microhei)
[ -n "$(fc-list :lang=hi 2>/dev/null)" ] || missing+=(fonts-lohit-deva)
[ ${#missing[@]} -gt 0 ] || exit 0

if [ "$(id -u)" -eq 0 ] && command -v apt-get >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
else
  echo "Some tests will be skipped. To run them, install: ${missing[*]}" >&2
fi
