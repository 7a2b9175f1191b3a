// Lays a graph out in layers from left to right, after Sugiyama: edges that close a cycle are turned round, a long
// edge gets a waypoint in each layer that it crosses, and each layer is sorted by where its neighbours are.

/** @typedef {[number, number]} Edge */
/** @typedef {{layer: number, y: number, room: number, before: Spot[], after: Spot[]}} Spot */

const SWEEPS = 8;

/**
 * @param {Edge[]} edges
 * @returns {Map<number, number[]>}
 */
function successors(edges) {
  const next = new Map();
  for (const [from, to] of edges) next.set(from, [...(next.get(from) ?? []), to]);
  return next;
}

/**
 * A node with all that feeds it and all that it feeds, however far off.
 * @param {number} node
 * @param {Edge[]} edges
 */
export function kin(node, edges) {
  const reach = (/** @type {Map<number, number[]>} */ next) => {
    const found = new Set([node]);
    for (const it of found) next.get(it)?.forEach((other) => found.add(other));
    return [...found];
  };
  return new Set([...reach(successors(edges)), ...reach(successors(edges.map(([from, to]) => [to, from])))]);
}

/**
 * Every edge leads forwards in this order, except those that close a cycle.
 * @param {number} count
 * @param {Edge[]} edges
 */
function flowOrder(count, edges) {
  const [next, fed] = [successors(edges), new Set(edges.map(([, to]) => to))];
  /** @type {number[]} */
  const finished = [];
  const seen = new Set();
  const visit = (/** @type {number} */ node) => {
    if (seen.has(node)) return;
    seen.add(node);
    next.get(node)?.forEach(visit);
    finished.push(node);
  };
  const nodes = [...Array(count).keys()];
  [...nodes.filter((node) => !fed.has(node)), ...nodes].forEach(visit);
  return finished.reverse();
}

/**
 * Gives each node's spot, and the spots that each edge passes from left to right.
 * @param {number} count
 * @param {Edge[]} edges none from a node to itself
 * @param {number} nodeRoom the height that a node takes, with its margin
 * @param {number} edgeRoom
 */
export function layout(count, edges, nodeRoom, edgeRoom) {
  const order = flowOrder(count, edges);
  const isBackward = edges.map(([from, to]) => order.indexOf(from) > order.indexOf(to));
  /** @type {Edge[]} */
  const forward = edges.map(([from, to], index) => (isBackward[index] ? [to, from] : [from, to]));
  const next = successors(forward);
  /** @type {Spot[]} */
  const spots = Array.from({ length: count }, (_, y) => ({ layer: 0, y, room: nodeRoom, before: [], after: [] }));
  for (const node of order) {
    next.get(node)?.forEach((to) => (spots[to].layer = Math.max(spots[to].layer, spots[node].layer + 1)));
  }

  // The edges that leave one node share their waypoints, so a table that many read draws one line and not a sheaf.
  /** @type {Map<string, Spot>} */
  const waypoints = new Map();
  const paths = forward.map(([from, to], index) => {
    const path = [spots[from]];
    for (let layer = spots[from].layer + 1; layer < spots[to].layer; layer++) {
      const key = `${from} ${layer} ${isBackward[index]}`;
      const waypoint = waypoints.get(key) ?? { layer, y: 0, room: edgeRoom, before: [], after: [] };
      waypoints.set(key, waypoint);
      path.push(waypoint);
    }
    path.push(spots[to]);
    path.slice(1).forEach((spot, at) => {
      spot.before.push(path[at]);
      path[at].after.push(spot);
    });
    return { spots: path, isBackward: isBackward[index] };
  });

  const all = [...spots, ...waypoints.values()];
  /** @type {Spot[][]} */
  const layers = [];
  all.forEach((spot) => (layers[spot.layer] ??= []).push(spot));
  layers.forEach(spread);
  for (let sweep = 0; sweep <= SWEEPS; sweep++) {
    for (const layer of sweep % 2 ? layers.toReversed() : layers) {
      for (const spot of layer) {
        const near = sweep % 2 ? spot.after : spot.before;
        if (near.length) spot.y = near.reduce((sum, it) => sum + it.y, 0) / near.length;
      }
      spread(layer);
    }
  }
  const top = all.reduce((least, spot) => Math.min(least, spot.y - spot.room / 2), Infinity);
  all.forEach((spot) => (spot.y = Math.round(spot.y - top)));
  const height = all.reduce((most, spot) => Math.max(most, spot.y + spot.room / 2), 0);
  return { spots, paths, layers: layers.length, height };
}

/**
 * Moves a layer's spots apart, each as little as can be: those that collide form a block about their mean.
 * @param {Spot[]} layer
 */
function spread(layer) {
  /** @type {{spots: Spot[], top: number, room: number}[]} */
  const blocks = [];
  for (const spot of layer.sort((left, right) => left.y - right.y)) {
    let block = { spots: [spot], top: spot.y - spot.room / 2, room: spot.room };
    for (let above = blocks.at(-1); above && above.top + above.room > block.top; above = blocks.at(-1)) {
      const spots = [...above.spots, ...block.spots];
      const top = (above.top * above.spots.length + (block.top - above.room) * block.spots.length) / spots.length;
      block = { spots, top, room: above.room + block.room };
      blocks.pop();
    }
    blocks.push(block);
  }
  for (const block of blocks) {
    for (const spot of block.spots) {
      spot.y = block.top + spot.room / 2;
      block.top += spot.room;
    }
  }
}
