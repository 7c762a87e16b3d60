"""Trains a small network with tinygrad, and prints the loss at each step."""

from tinygrad import Context, Tensor, nn


class Perceptron:
    def __init__(self) -> None:
        self.convolution = nn.Conv2d(1, 4, 3)
        self.hidden = nn.Linear(4 * 3 * 3, 16)
        self.output = nn.Linear(16, 3)

    def __call__(self, images: Tensor) -> Tensor:
        features = self.convolution(images).relu().max_pool2d().flatten(1)
        return self.output(self.hidden(features).tanh())


def main() -> None:
    Tensor.manual_seed(1)
    images, labels = Tensor.rand(12, 1, 8, 8).realize(), Tensor([0, 1, 2] * 4)
    model = Perceptron()
    optimizer = nn.optim.SGD(nn.state.get_parameters(model), lr=0.5)
    with Context(TRAINING=1):
        for _ in range(4):
            optimizer.zero_grad()
            loss = model(images).sparse_categorical_crossentropy(labels).backward()
            loss.realize(*optimizer.schedule_step())
            print("loss", loss.item())


main()
