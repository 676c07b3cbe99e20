# SPDX-License-Identifier: MIT
SUMMARY = "A small CSV reader and writer"
DESCRIPTION = "A C library that reads and writes comma-separated values."
HOMEPAGE = "https://github.com/rgamble/libcsv"
SECTION = "libs"
LICENSE = "LGPL-2.1-or-later"
LIC_FILES_CHKSUM = "file://COPYING;md5=286c772587353199989bea3d935e1718"

SRC_URI = "git://github.com/rgamble/libcsv.git;protocol=https;branch=master"
SRCREV = "b1d5212831842ee5869d99bc208a21837e4037d5"

inherit autotools
