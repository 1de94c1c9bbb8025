"use strict";
// What the text in the search box means: a name, a place in the genome, or both.

const BASES = { bp: 1, k: 1e3, kb: 1e3, kbp: 1e3, m: 1e6, mb: 1e6, mbp: 1e6 };
const AMOUNT = String.raw`(\d+(?:\.\d+)?)\s*(${Object.keys(BASES).join("|")})?`;
const REGION = new RegExp(String.raw`^(?:([^\s:]+)\s*[:\s]\s*)?${AMOUNT}(?:\s*(?:-|–|\.\.|to)\s*${AMOUNT})?$`);
// How well a row matches: the lower, the higher it is listed.
const EXACT = 0, START = 1, INSIDE = 2, NO_MATCH = 3;

function bareChromosome(text) {
  return text.toLowerCase().replace(/^chr/, "").replace(/\.0$/, "");
}

// "1:171701395", "chr1:170-175 Mb" or "chr1" as {chromosome, from, to}; else null.
function parseRegion(text) {
  const parts = REGION.exec(text.replaceAll(",", ""));
  if (!parts) {
    const whole = /^chr([^\s:]+):?$|^([^\s:]+):$/.exec(text);
    return whole && { chromosome: bareChromosome(whole[1] ?? whole[2]), from: 0, to: Infinity };
  }
  const [, name, first, firstUnit, last, lastUnit] = parts;
  const chromosome = name && bareChromosome(name);
  const unit = BASES[firstUnit ?? lastUnit ?? "bp"];
  let ends;
  if (last) {
    ends = [first * unit, last * (BASES[lastUnit] ?? unit)];
  } else {  // "171.7 Mb" is only as precise as its last digit.
    const decimals = first.split(".")[1]?.length ?? 0;
    const slack = unit === 1 ? 0 : unit / 10 ** decimals;
    ends = [Math.max(first * unit - slack, 0), first * unit + slack];
  }
  return { chromosome, from: Math.round(Math.min(...ends)), to: Math.round(Math.max(...ends)) };
}

function matchName(name, text) {
  if (name === text) return EXACT;
  if (name.startsWith(text)) return START;
  return name.includes(text) ? INSIDE : NO_MATCH;
}

function matchPlace(chromosome, position, region) {
  if (region.chromosome && region.chromosome !== chromosome) return NO_MATCH;
  if (region.to === Infinity) return START;
  if (!(region.from <= position && position <= region.to)) return NO_MATCH;
  return region.from === region.to ? EXACT : START;
}
