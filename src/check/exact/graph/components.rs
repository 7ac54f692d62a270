//! Strongly connected components of parts of a graph, by Pearce's form of Tarjan's algorithm, without recursion.

/// Marks a vertex that is outside the part, or already in a component.
const DONE: u32 = u32::MAX;

/// Working memory for one graph. A search costs only as much as the part that it is given.
pub(super) struct Tarjan {
    ranks: Vec<u32>,
}

/// Components, each before those that lead to it. Within one, a vertex tends to come before those that lead to it.
pub(super) struct Components {
    vertices: Vec<u32>,
    starts: Vec<usize>,
}

impl Components {
    pub fn iter(&self) -> impl Iterator<Item = &[u32]> {
        self.starts.array_windows().map(|&[start, end]| &self.vertices[start..end])
    }
}

impl Tarjan {
    pub fn new(vertices: usize) -> Self {
        Self { ranks: vec![DONE; vertices] }
    }

    /// The components of `part`. Edges that leave it are ignored.
    pub fn components<'g>(&mut self, part: &[u32], targets: impl Fn(u32) -> &'g [u32]) -> Components {
        let ranks = &mut self.ranks;
        part.iter().for_each(|&vertex| ranks[vertex as usize] = 0);
        let mut found = Components { vertices: Vec::with_capacity(part.len()), starts: vec![0] };
        let (mut finished, mut path, mut count) = (Vec::new(), Vec::new(), 0);
        for &root in part {
            let mut entering = (ranks[root as usize] == 0).then_some(root);
            loop {
                if let Some(vertex) = entering.take() {
                    count += 1;
                    ranks[vertex as usize] = count;
                    path.push((vertex, count, finished.len(), targets(vertex)));
                }
                let Some((vertex, own, base, rest)) = path.last_mut() else { break };
                match rest.first() {
                    Some(&target) if ranks[target as usize] == 0 => entering = Some(target),
                    Some(&target) => {
                        ranks[*vertex as usize] = ranks[*vertex as usize].min(ranks[target as usize]);
                        *rest = &rest[1..];
                    }
                    None => {
                        finished.push(*vertex);
                        if ranks[*vertex as usize] == *own {
                            finished[*base..].iter().for_each(|&member| ranks[member as usize] = DONE);
                            found.vertices.extend(finished.drain(*base..));
                            found.starts.push(found.vertices.len());
                        }
                        path.pop();
                    }
                }
            }
        }
        found
    }
}
