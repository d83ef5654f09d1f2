//! Pieces that the networks share: moving numbers to and from a device, layers, losses and storage.

use anyhow::{Context, Result};
use burn::module::{Module, ModuleMapper, ModuleVisitor, Param};
use burn::nn::Linear;
use burn::tensor::activation::{log_softmax, relu, sigmoid};
use burn::tensor::{Tensor, TensorData};
use fastrand::Rng;

use super::Device;
use super::device::Fault;
use crate::io::{ArrayReader, ArrayWriter, Stored};
use crate::math::{Matrix, Vectors};

pub fn tensor<const D: usize>(values: Vec<f32>, shape: [usize; D], device: &Device) -> Tensor<D> {
    Tensor::from_data(TensorData::new(values, shape), &device.burn)
}

pub fn upload(matrix: Matrix, device: &Device) -> Tensor<2> {
    let shape = [matrix.rows(), matrix.width()];
    tensor(matrix.into_values(), shape, device)
}

pub fn values<const D: usize>(tensor: Tensor<D>) -> Result<Vec<f32>> {
    Ok(tensor.try_into_vec_as().map_err(|error| Fault(error.to_string()))?)
}

pub fn download(tensor: Tensor<2>) -> Result<Matrix> {
    Ok(Matrix::new(tensor.dims()[1], values(tensor)?))
}

/// Drawn on the host, so that a seed gives the same start on every device.
pub fn uniform(count: usize, bound: f32, random: &mut Rng) -> Vec<f32> {
    (0..count).map(|_| (random.f32() * 2.0 - 1.0) * bound).collect()
}

pub fn parameter<const D: usize>(values: Vec<f32>, shape: [usize; D]) -> Param<Tensor<D>> {
    Param::from_tensor(tensor(values, shape, &Device::cpu()))
}

pub fn linear_of(weights: Vec<f32>, bias: Vec<f32>) -> Linear {
    let shape = [weights.len() / bias.len(), bias.len()];
    Linear { weight: parameter(weights, shape), bias: Some(parameter(bias, [shape[1]])) }
}

pub fn linear(inputs: usize, outputs: usize, random: &mut Rng) -> Linear {
    linear_of(uniform(inputs * outputs, (inputs as f32).sqrt().recip(), random), vec![0.0; outputs])
}

/// By way of the sigmoid, which burn's CPU backend computes several times faster.
pub fn tanh<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    sigmoid(x * 2.0) * 2.0 - 1.0
}

/// Length one along the last axis; zeros stay zeros.
pub fn unit<const D: usize>(x: Tensor<D>) -> Tensor<D> {
    let scale = ((x.clone() * x.clone()).sum_dim(D - 1) + 1e-12).sqrt().recip();
    x * scale
}

/// ListNet (Cao et al. 2007): the cross-entropy of each row's softmax against its target distribution.
pub fn list_net(logits: Tensor<2>, targets: Tensor<2>) -> Tensor<1> {
    -(log_softmax(logits, 1) * targets).sum_dim(1).mean()
}

/// The loss of telling which row of `a` goes with which row of `b`, both ways. Rows have length one.
pub fn contrast(a: Tensor<2>, b: Tensor<2>, sharpness: f32) -> Tensor<1> {
    // Cosines are bounded, so one exponential without a shift serves both softmaxes.
    let a = a * sharpness;
    let odds = a.clone().matmul(b.clone().t()).exp();
    odds.clone().sum_dim(1).log().mean() + odds.sum_dim(0).log().mean() - (a * b).sum_dim(1).mean() * 2.0
}

/// Layers with ReLU between them.
#[derive(Module, Debug)]
pub struct Mlp {
    layers: Vec<Linear>,
}

impl Mlp {
    pub fn new(widths: &[usize], random: &mut Rng) -> Self {
        Self { layers: widths.windows(2).map(|pair| linear(pair[0], pair[1], random)).collect() }
    }

    /// Gives zeros until it is trained.
    pub fn silent(widths: &[usize], random: &mut Rng) -> Self {
        let (mut mlp, last) = (Self::new(widths, random), widths.len() - 2);
        mlp.layers[last] = linear_of(vec![0.0; widths[last] * widths[last + 1]], vec![0.0; widths[last + 1]]);
        mlp
    }

    pub fn forward(&self, x: Tensor<2>) -> Tensor<2> {
        self.layers[1..].iter().fold(self.layers[0].forward(x), |x, layer| layer.forward(relu(x)))
    }
}

/// A module with the right layers but any sizes, for stored weights to replace.
pub trait Blank: Module {
    fn blank() -> Self;
}

/// One hidden layer.
impl Blank for Mlp {
    fn blank() -> Self {
        Self::new(&[1; 3], &mut Rng::with_seed(0))
    }
}

/// A trained module and the device that holds it. It is loaded onto the CPU.
#[derive(Clone)]
pub struct Net<M> {
    pub module: M,
    pub device: Device,
}

impl<M: Module> Net<M> {
    pub fn new(module: M, device: &Device) -> Self {
        Self { module: module.valid().to_device(&device.burn), device: device.clone() }
    }

    pub fn on(&self, device: &Device) -> Self {
        Self::new(self.module.clone(), device)
    }

    /// Applies `forward`, which treats each row by itself, to any number of rows, in blocks that suit the device.
    pub fn run(&self, input: Matrix, width: usize, forward: impl Fn(&M, Tensor<2>) -> Tensor<2>) -> Result<Matrix> {
        let (columns, most) = (input.width(), self.device.rows_at_once());
        let block = |mut block: Vec<f32>| {
            let rows = block.len() / columns;
            // One row alone would take another kernel, which rounds differently.
            block.resize(self.device.rounded(rows.max(8)) * columns, 0.0);
            let mut output = values(forward(&self.module, upload(Matrix::new(columns, block), &self.device)))?;
            output.truncate(rows * width);
            anyhow::Ok(output)
        };
        Ok(match input.rows() {
            rows if (1..=most).contains(&rows) => Matrix::new(width, block(input.into_values())?),
            _ => {
                let blocks = input.values().chunks(most * columns).map(|rows| block(rows.to_vec()));
                Matrix::new(width, blocks.collect::<Result<Vec<_>>>()?.concat())
            }
        })
    }
}

impl<M: Blank> Stored for Net<M> {
    fn save(&self, name: &str, out: &mut ArrayWriter) -> Result<()> {
        save_module(&self.module, name, out)
    }

    fn load(name: &str, file: &ArrayReader) -> Result<Self> {
        Ok(Self::new(load_module(M::blank(), name, file)?, &Device::cpu()))
    }
}

pub fn save_module<M: Module>(module: &M, name: &str, out: &mut ArrayWriter) -> Result<()> {
    let mut saver = Walk { file: out, path: vec![name.to_owned()], outcome: Ok(()) };
    module.visit(&mut saver);
    saver.outcome
}

pub fn load_module<M: Module>(blank: M, name: &str, file: &ArrayReader) -> Result<M> {
    let mut loader = Walk { file, path: vec![name.to_owned()], outcome: Ok(()) };
    let module = blank.map(&mut loader);
    loader.outcome.map(|()| module)
}

pub fn load_tensor<const D: usize>(name: &str, file: &ArrayReader) -> Result<Tensor<D>> {
    let (array, shape) = file.get::<f32>(name)?;
    let shape = shape.try_into().ok().with_context(|| format!("the array `{name}` does not have {D} axes"))?;
    Ok(tensor(array.to_vec(), shape, &Device::cpu()))
}

/// Names each parameter by its path through the module.
struct Walk<F> {
    file: F,
    path: Vec<String>,
    outcome: Result<()>,
}

impl ModuleVisitor for Walk<&mut ArrayWriter> {
    fn enter_module(&mut self, name: &str, _: &str) {
        self.path.push(name.to_owned());
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.pop();
    }

    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        match values(param.val()) {
            Ok(values) => self.file.put(&self.path.join("."), param.dims().to_vec(), values.into()),
            Err(error) => self.outcome = Err(error),
        }
    }
}

impl ModuleMapper for Walk<&ArrayReader> {
    fn enter_module(&mut self, name: &str, _: &str) {
        self.path.push(name.to_owned());
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.pop();
    }

    fn map_float<const D: usize>(&mut self, blank: Param<Tensor<D>>) -> Param<Tensor<D>> {
        load_tensor(&self.path.join("."), self.file).map(Param::from_tensor).unwrap_or_else(|error| {
            self.outcome = Err(error);
            blank
        })
    }
}

#[cfg(test)]
pub fn assert_close(found: &[f32], expected: &[f32]) {
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3), "{found:?} is not {expected:?}");
}

#[cfg(test)]
mod tests {
    use super::*;

    fn square(numbers: [f32; 4]) -> Tensor<2> {
        tensor(numbers.to_vec(), [2, 2], &Device::cpu())
    }

    #[test]
    fn list_net_by_hand() {
        // The softmaxes are (3/4, 1/4) and (1/2, 1/2): (-ln 3/4 - ln 1/2) / 2.
        let loss = list_net(square([3f32.ln(), 0.0, 5.0, 5.0]), square([1.0, 0.0, 0.5, 0.5]));
        assert_close(&values(loss).unwrap(), &[0.4904]);
    }

    #[test]
    fn contrast_by_hand() {
        // Each way, the right row has odds e² to 1: 2 ln(1 + e⁻²).
        let axes = square([1.0, 0.0, 0.0, 1.0]);
        assert_close(&values(contrast(axes.clone(), axes, 2.0)).unwrap(), &[0.2539]);
    }
}
