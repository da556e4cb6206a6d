# Draws speed-up against message size, with a line for each link, as SVG. It reads scripts/sweep's rows, by size.
function x(bytes) { return 60 + 20 * (log(bytes) / log(2) - 3) }
function y(speed_up) { return 290 - 270 * (speed_up - 0.5) / (top - 0.5) }
function label(left, base, anchor, colour, text) {
  printf "<text x='%d' y='%d' text-anchor='%s' fill='%s'>%s</text>\n", left, base, anchor, colour, text
}

{
  if (!($1 in number)) link[number[$1] = ++links] = $1
  row_link[NR] = $1; row_bytes[NR] = $3; row_speed_up[NR] = $4 / $5
  if (row_speed_up[NR] > top) top = row_speed_up[NR]
}

END {
  top = int(2 * top + 1) / 2
  split("#555555 #0072b2 #d55e00 #009e73", colours)
  names["node"] = "one node"; names["1gbit"] = "1 Gb/s"; names["10gbit"] = "10 Gb/s"; names["none"] = "unshaped"
  print "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 680 335' font-family='sans-serif' font-size='12'>"
  print "<title>Speed-up of MPI_Send against message size</title><rect width='680' height='335' fill='white'/>"
  for (tick = 0.5; tick <= top; tick += top > 2 ? 0.5 : 0.25) {
    printf "<path d='M60 %dH560' stroke='%s'/>\n", y(tick), tick == 1 ? "black" : "#dddddd"
    label(52, y(tick) + 4, "end", "black", tick "x")
  }
  count = split("8 B,256 B,8 KiB,256 KiB,8 MiB,256 MiB", ticks, ",")
  for (i = 1; i <= count; i++) label(x(8 * 32 ^ (i - 1)), 308, "middle", "black", ticks[i])
  label(310, 328, "middle", "black", "Message size")
  for (i = 1; i <= links; i++) {
    printf "<polyline fill='none' stroke-width='2' stroke='%s' points='", colours[i]
    for (row = 1; row <= NR; row++) if (row_link[row] == link[i]) printf "%d,%d ", x(row_bytes[row]), y(row_speed_up[row])
    print "'/>"
    label(580, 14 + 18 * i, "start", colours[i], link[i] in names ? names[link[i]] : link[i])
  }
  print "</svg>"
}
